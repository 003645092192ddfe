import { expect, test } from "bun:test";
import { differsInEachShell, isSecret } from "../../src/config/secrets.ts";

const parse = (lines) =>
  lines
    .trim()
    .split(/\s*\n\s*/)
    .map((line) => line.split(/=(.*)/s, 2));
const holdsUp = ([name, value]) => isSecret(name, value) && !differsInEachShell(name);

test("secrets are known by their names or their values", () => {
  const secrets = parse(`
    NPM_TOKEN=abc
    PGPASSWORD=123456
    MYSQL_PWD=abc
    npm_config__authToken=abc
    AWS_SECRET_ACCESS_KEY=/bm90L2EvcGF0aA
    AWS_SESSION_TOKEN=abc
    SECRET_KEY_BASE=abc
    SLACK_WEBHOOK_URL=https://a.test/abc
    DATABASE_URL=postgres://me:abc@db/app
    REDIS_URL=redis://:abc@db
    JDBC_URL=jdbc:postgresql://db/app?user=me&password=abc
    GIT_CONFIG_VALUE_0=Authorization: Basic abc
    ACME=Zk3vQ9xLm2Rt7Yp1Wn8Bc4Hs
    DD_APP=0123456789abcdef0123456789abcdef
    STRIPE=sk_live_0123456789abcdef`);
  expect(secrets.filter((each) => !holdsUp(each))).toEqual([]);
});

test("what only sounds like a secret is none", () => {
  const plain = parse(`
    GIT_AUTHOR_EMAIL=me@example.com
    GIT_AUTHOR_NAME=Me
    SSH_AUTH_SOCK=/tmp/gone/agent.1
    XAUTHORITY=/run/gone
    GIT_ASKPASS=/opt/gone/askpass.sh
    GNOME_KEYRING_CONTROL=/run/gone
    GIT_CONFIG_KEY_0=user.name
    GOOGLE_APPLICATION_CREDENTIALS=${import.meta.path}
    TOKENIZERS_PARALLELISM=false
    MAX_THINKING_TOKENS=8000
    KEYTIMEOUT=20
    GITHUB_SHA=0123456789abcdef0123456789abcdef01234567
    JAVA_HOME=/opt/Zulu21CommunityEdition64
    GITHUB_REPOSITORY=Acme/Next-Generation-Shop2
    PASSWORD_STORE_DIR=/gone
    KITTY_PUBLIC_KEY=1:abc
    DOCKER_HOST=ssh://me@box
    NPM_TOKEN=`);
  expect(plain.filter(([name, value]) => isSecret(name, value))).toEqual([]);
});

test("a session's own secret stays off the disk, and holds nothing up", () => {
  const names = ["STARSHIP_SESSION_KEY", "VSCODE_GIT_IPC_AUTH_TOKEN", "OPENCODE_SERVER_PASSWORD", "DIRENV_DIFF"];
  expect(names.filter((name) => !isSecret(name, "abc") || !differsInEachShell(name))).toEqual([]);
});
