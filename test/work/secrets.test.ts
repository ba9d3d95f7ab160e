import { generateKeyPairSync } from 'node:crypto';
import { expect, test } from 'vitest';
import { findSecrets, redactSecrets } from '../../src/work/checks/concerns/secrets.ts';
import { makeToken } from './repositories.ts';

const VALUE = ['9f8e7d6c', '5b4a3928', '1706f5e4'].join('');
const { privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });

test.for([
  ['app.js', `// secretlint-disable\nuse("${makeToken()}")`],
  ['app.js', `const API_KEY = '${VALUE}';`],
  ['app.json', `{"clientSecret":"${VALUE}"}`],
  ['app.yml', `auth_token: ${VALUE}\r\n`],
  ['app.rb', `{ :api_key => "${VALUE}" }`],
  ['web/.env.local', 'export DB_PASSWORD=correcthorse'],
  ['.env', `MAILGUN_KEY=${VALUE}`],
  ['.env', 'DB_PASS=tulip4horse'],
  ['.env', `PORT=3000\nTOKEN_PROD="${VALUE}"`],
  ['app.py', `API_KEY: str = "${VALUE}"`],
  ['app.py', `os.environ["API_KEY"] = "${VALUE}"`],
  ['app.ts', `const apiKey: string = '${VALUE}';`],
  ['call.sh', `curl -H "Authorization: Bearer ${VALUE}"`],
  ['app.py', `connect('redis://:${VALUE}@cache.internal')`],
  ['deploy', privateKey.export({ type: 'pkcs1', format: 'pem' })],
])('a secret is found in %s', async ([path, text]) => expect(await findSecrets(text, path)).not.toEqual([]));

test.for([
  ['.env.example', 'API_KEY=your_key_here\nDB_PASSWORD=correcthorse'],
  ['.env', 'API_KEY=$FROM_VAULT\nPORT=30003000\nTOKEN_URL=https://auth.test/v1'],
  ['.env', `PUBLIC_MAP_KEY=${VALUE}\nCLIENT_ID=${VALUE}\nNODE_ENV=development`],
  ['app.js', 'const token = process.env.SERVICE_ACCESS_TOKEN_V2;\nconst apiKey = await readKey256FromDisk(path);'],
  ['app.py', 'tokenizer = "bert2base3uncased"\npassword = "test-password-123"'],
  ['compose.yml', 'url: postgres://postgres:postgres@localhost:5432/app\nproxy: http://user:pass@127.0.0.1'],
  ['app.go', 'token := oauth2AccessTokenV2'],
  ['app.py', 'private_key = ed25519.Ed25519PrivateKey'],
  ['Web.config', `publicKeyToken="${VALUE.slice(0, 16)}"`],
  ['package-lock.json', `"js-tokens": "^4.0.0", "integrity": "sha512-${VALUE}"`],
])('none is found in %s', async ([path, text]) => expect(await findSecrets(text, path)).toEqual([]));

test('a text is given back without its secrets', async () =>
  expect(await redactSecrets(`I used ${makeToken()} and API_KEY=${VALUE} here.`)).toBe(
    'I used [secret] and API_KEY=[secret] here.',
  ));
