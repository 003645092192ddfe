// These run outside the cluster's fixture, whose read-only /proc leaves the sshd's machine no sandbox.
import { testTreesOn } from "./trees.ts";

testTreesOn("ssh");
