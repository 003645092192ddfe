// The thread that plans a change to a large file.
import { answerCalls } from "../../../base/thread.ts";
import { planChange } from "./plan.ts";

answerCalls(planChange, ({ content }) => (content ? [content.buffer] : []));
