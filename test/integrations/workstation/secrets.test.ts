import { expect, test } from 'vitest';
import { isSecret } from '../../../src/core/secret-paths.ts';

const paths = (text) => text.trim().split(/\s+/);

// Both sets are model-labelled, and the rules were written with such names in mind.
const SECRET = paths(`
  .env .ENV .env.local .env.production .env.development.local .env-staging .env.bak .env~ apps/web/.env docker/prod.env
  .envrc .dev.vars .flaskenv .npmrc .netrc _netrc .pypirc .pgpass .htpasswd .my.cnf .s3cfg .git-credentials .vault-token
  .git/config .git/modules/lib/config .git/worktrees/a/config.worktree .bash_history .psql_history
  id_rsa id_ed25519 id_ed25519_work id_ecdsa.old keys/deploy_rsa ssh_host_ed25519_key deploy_key
  server.key certs/privkey.pem example.com.key client.p12 sign.pfx AuthKey_AB12.p8 putty.ppk android/release.keystore
  trust.jks vault.kdbx office.ovpn config/master.key
  .ssh/config .ssh/work .aws/credentials .gnupg/trustdb.gpg .kube/config .azure/msal_token_cache.json .docker/config.json
  .password-store/bank.gpg .config/gh/hosts.yml .config/gcloud/access_tokens.db .codex/auth.json .claude/.credentials.json
  .cargo/credentials.toml .m2/settings.xml kubeconfig
  secrets.json secrets.yaml config/secrets.yml .streamlit/secrets.toml k8s/db-secret.yaml app.secrets .secrets
  credentials.json credentials token.json token.txt .token github_token api_key.txt passwords.csv secrets/db.txt
  client_secret_123.apps.googleusercontent.com.json service-account.json serviceAccountKey.json
  app-firebase-adminsdk-x1.json terraform.tfstate terraform.tfstate.backup prod.tfvars wp-config.php
  secrets-prod.yaml credentials_dev.json k8s/prod-db-secret.yaml openai-api-key.txt refresh_token.txt prod.tfvars.json
  test/fixtures/.env test/fixtures/credentials.json testdata/server.key
`);

const HARMLESS = paths(`
  tokenizer.ts tokenizer.json tokenizer_config.json special_tokens_map.json design/tokens.json src/token.rs go/token/token.go
  Token.java TokenService.cs contracts/Token.sol styles/tokens.css test/token.test.ts lexer/tokens.txt
  .env.example .env.sample .env.template .env.local.example .env.dist example.env env.ts env.d.ts vite-env.d.ts .env.d.ts
  environment.yml .env/lib/site.py venv/pyvenv.cfg
  src/secrets.ts secrets.py internal/secrets/store.go docs/secrets.md secretary.txt secrets.example.json
  secret-scanning.svg credentials.go lib/credentials/provider.rb CredentialsForm.tsx credentials.json.template
  password-reset.html reset_password.php PasswordInput.vue
  id_rsa.pub id_ed25519.pub keyboard.ts keys.ts hotkeys.json monkey.txt key.svg cert.crt keybindings.json rsa.c test_rsa.py
  .gitignore .gitattributes .git/HEAD .github/workflows/ci.yml .docker/Dockerfile .dockerignore docker-compose.yml
  config.json config/database.yml package.json package-lock.json .nvmrc .editorconfig auth.ts locales/en/auth.json
  main.tf terraform.tfvars.example aws/lambda.ts ssh/client.go history.ts README.md Makefile LICENSE
  test/fixtures/screens/claude/first-start-api-key.json testdata/user_token.json __mocks__/oauth-token.json
  locales/en/new-password.json .github/workflows/sync-secrets.yml api/reset-password.json bin/rotate-secrets
  commands/fetch_read_token.yaml responses/invalid_token.json
`);

test('the filter stops every secret of the labelled set, and nothing harmless', () => {
  expect(SECRET.filter((path) => !isSecret(`/work/app/${path}`))).toEqual([]);
  expect(HARMLESS.filter((path) => isSecret(`/work/app/${path}`))).toEqual([]);
});

test("a folder is not judged by a file's rules, and nor is a project by the folders above it", () => {
  expect(['token', 'credentials', '.env', '.ssh'].filter((name) => isSecret(`/app/${name}`, true))).toEqual(['.ssh']);
  expect(isSecret('/home/token/secrets/app/package.json')).toBe(false);
});
