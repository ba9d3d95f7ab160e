import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { withoutCredentials } from '../../src/hosts/credentials.ts';

const named = (names) => Object.fromEntries(names.split(/\s+/).map((name) => [name, 'x']));

function listPassed(variables, keep) {
  const [file, ...args] = withoutCredentials([process.execPath, '-p', 'JSON.stringify(process.env)'], keep);
  const passed = JSON.parse(execFileSync(file, args, { env: { PATH: process.env.PATH, ...variables } }));
  return Object.keys(variables).filter((name) => name in passed);
}

test('a credential is known by its name or by its value', () => {
  const byName = named(`GITHUB_TOKEN GH_ENTERPRISE_TOKEN NODE_AUTH_TOKEN npm_config__authToken TF_TOKEN_app_terraform_io
    PGPASSWORD MYSQL_PWD DB_PASS SSHPASS AZURE_CLIENT_SECRET SECRET_KEY_BASE STRIPE_KEY AWS_ACCESS_KEY_ID apiKey GITLAB_PAT
    GOOGLE_APPLICATION_CREDENTIALS DOCKER_AUTH_CONFIG SENTRY_DSN SLACK_WEBHOOK_URL OP_SESSION_my BW_SESSION SSH_AUTH_SOCK
    GIT_ASKPASS GIT_CONFIG_COUNT GIT_CONFIG_KEY_0 GIT_CONFIG_VALUE_0 BASH_ENV`);
  const byValue = {
    DATABASE_URL: 'postgres://app:hunter2@db.example.test/app',
    CACHE: 'redis://:hunter2@cache.example.test',
    JDBC: 'jdbc:mysql://db.example.test/app?user=app&password=hunter2',
    HUB: `ghp_${'a'.repeat(36)}`,
    HEADERS: 'Authorization: Basic eDp5',
    DEPLOY: ['-----BEGIN PRIVATE', 'KEY-----\nline\n'].join(' '),
  };
  expect(listPassed({ ...byName, ...byValue })).toEqual([]);
});

test('what a build needs is passed on, and so is a credential that is named', () => {
  const plain = {
    ...named(`HOME LANG CI JAVA_HOME GIT_AUTHOR_NAME XAUTHORITY TOKENIZERS_PARALLELISM MAX_TOKENS KEYTIMEOUT AWS_PROFILE
      XDG_SESSION_TYPE PYTHONPATH SSL_CERT_FILE COMPASS_DIR CLANKIE_HOME`),
    HTTPS_PROXY: 'http://proxy.example.test:3128',
    DATABASE_URL: 'postgres://app@localhost:5432/app',
    VIRTUAL_ENV: '/home/me/sk-learn-experiments-of-the-year/task-0123456789abcdef0123',
  };
  const passed = listPassed({ ...plain, ...named('NPM_TOKEN NPM_TOKEN_2') }, ['NPM_TOKEN']);
  expect(passed).toEqual([...Object.keys(plain), 'NPM_TOKEN']);
});
