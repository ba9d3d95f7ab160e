// Whatever is in these.
const FOLDERS = /\/(\.(ssh|aws|gnupg|kube|azure|password-store|secrets)|\.config\/(gcloud|gh|op|rclone))(\/|$)/;

// Names that are harmless anywhere else.
const PLACES = [
  /\.git\/((modules|worktrees)\/.+\/)?config(\.worktree)?$/,
  /\/(\.docker\/config|(\.codex|\.pi\/agent|opencode|\.?composer)\/auth)\.json$/,
  /\/\.m2\/settings\.xml$/,
];

// Made to be copied and filled in.
const TEMPLATE = /(^|[._-])(example|sample|template|tmpl|dist|schema)([._-]|$)/;
const SOURCE = /\.([cm]?[jt]sx?|py|rb|go|rs|md)$/;
const BACKUP = /(\.(bak|backup|old|orig|save)|~)$/;

const NAMES = [
  /^\.env([._-].*)?$|\.env$|^\.(envrc|flaskenv)$|^\.dev\.vars(\..*)?$/,
  /^[._](npmrc|netrc|pypirc|pgpass|htpasswd|my\.cnf|s3cfg|boto|dockercfg|terraformrc)$/,
  /^\.\w+_history$|^kubeconfig(\.ya?ml)?$|^wp-config\.php$/,
  /\.(pem|key|p8|p12|pfx|ppk|jks|keystore|keytab|kdbx|ovpn|kubeconfig|tfstate|tfvars|tfvars\.json)$/,
  /^id_(rsa|dsa|ecdsa|ed25519)([_-][\w-]*)?$|_(rsa|ecdsa|ed25519)(_key)?$/,
  /^(client_secret|service[_-]?account|.*-adminsdk-).*\.json$/,
];

// Words such as "token" are all over source code, so they count only in the names of plain data.
const DATA = /^\.?[^.]+$|\.(json|ya?ml|toml|ini|txt|xml|csv|conf|cfg|properties|secrets?|token)$/;
const WORD = '(secrets?|credentials?|token|passwords?|(api|access|private|deploy)[_-]?keys?)';
const STAGE = '([_-](prod|production|staging|dev|local|live))?';
const ENDS_IN_WORD = new RegExp(`(^|[._-])${WORD}${STAGE}(\\.|$)`);
const IS_WORD = new RegExp(`^\\.?${WORD}${STAGE}(\\.|$)`);

// A longer name is not a secret file if it names an action, or is under test data, translations or CI.
const ACTION =
  /(^|[._-])(reset|forgot|change|update|create|delete|get|fetch|rotate|revoke|verify|check|scan|invalid|expired|missing)[._-]/;
const ABOUT = /\/(_*(fixtures|snapshots|mocks)_*|test[_-]?data|locales|i18n|\.github\/(workflows|issue_template))\//;

/** Whether an absolute path looks like a place for secrets. It goes by names alone. */
export function isSecret(path: string, isFolder = false): boolean {
  const lower = path.toLowerCase();
  if (FOLDERS.test(lower)) return true;
  if (isFolder) return false;
  if (PLACES.some((place) => place.test(lower))) return true;
  const [file = '', parent] = lower.split('/').reverse();
  const name = file.replace(BACKUP, '');
  if (TEMPLATE.test(name) && !/\.(pem|key|p12|pfx)$/.test(name)) return false;
  if (SOURCE.test(name)) return false;
  if (NAMES.some((each) => each.test(name))) return true;
  if (!DATA.test(name)) return false;
  if (parent === 'secrets' || IS_WORD.test(name)) return true;
  return ENDS_IN_WORD.test(name) && !ACTION.test(name) && !ABOUT.test(lower);
}
