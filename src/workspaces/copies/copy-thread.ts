// One of the threads that copy a large project.
import { answerCalls } from "../../base/thread.ts";
import { copyBatch } from "./copy-file.ts";

answerCalls(copyBatch);
