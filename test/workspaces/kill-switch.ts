// Preloaded into a daemon. Once the file $KILL_SWITCH holds a number, it dies at that one of its commits and processes.
import { Database } from "bun:sqlite";
import { existsSync, readFileSync, rmSync } from "node:fs";

const path = process.env.KILL_SWITCH;
let passed = 0;

function moment() {
  if (!existsSync(path) || ++passed < Number(readFileSync(path, "utf8"))) return;
  rmSync(path);
  process.kill(process.pid, "SIGKILL");
}

const { spawn } = Bun;
Bun.spawn = (...args) => {
  moment();
  return spawn(...args);
};

const { prepare } = Database.prototype;
Database.prototype.prepare = function (sql, ...rest) {
  const statement = prepare.call(this, sql, ...rest);
  if (sql !== "COMMIT") return statement;
  const run = statement.run.bind(statement);
  statement.run = () => {
    moment();
    return run();
  };
  return statement;
};
