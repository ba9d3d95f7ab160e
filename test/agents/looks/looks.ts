/**
 * What changes each agent's screen. A look has the owner's `terminal` and the pane's `columns`, and the agent's `env`,
 * `args` and `settings`. `keys` are pressed once it has started. It has no dialog if it `approves` commands by itself.
 * With `everyTheme`, the states that are told by colour are read again in each of OpenCode's themes.
 */
const EVERY_AGENT = {
  dark: {},
  light: { terminal: 'light' },
  silent: { terminal: 'silent' },
  'colours-256': { env: { COLORTERM: '' } },
  'colours-256-light': { terminal: 'light', env: { COLORTERM: '' } },
  'colours-16': { env: { COLORTERM: '', TERM: 'xterm' } },
  'no-colour': { env: { NO_COLOR: '1' } },
  'apple-terminal': { env: { COLORTERM: '', TERM_PROGRAM: 'Apple_Terminal' } },
  narrow: { columns: 46 },
  wide: { columns: 200 },
};

const themes = (names, settingsFor) =>
  Object.fromEntries(
    names.map((name) => [
      `theme-${name}`,
      { settings: settingsFor(name), terminal: /light|latte/.test(name) ? 'light' : 'dark' },
    ]),
  );

const STATUS_LINE = { type: 'command', command: "printf '\\033[2mmain\\033[0m | 12%% used\\nsecond line'" };

const OPENCODE_THEMES = `aura ayu carbonfox catppuccin cobalt2 catppuccin-frappe cursor catppuccin-macchiato dracula
  everforest flexoki github gruvbox kanagawa lucent-orng material matrix mercury monokai nightowl nord one-dark orng
  osaka-jade palenight rosepine solarized synthwave84 tokyonight vercel vesper zenburn opencode`.split(/\s+/);
const THEMED_STATES = ['start', 'draft', 'dialog'];

const opencode = (settingsFor) => ({
  ...EVERY_AGENT,
  ...themes(['system', 'lucent-orng', 'catppuccin', 'matrix', 'nord', 'solarized'], settingsFor),
  'theme-system-light': { settings: settingsFor('system'), terminal: 'light' },
  'theme-system-silent': { settings: settingsFor('system'), terminal: 'silent' },
  'theme-lucent-orng-light': { settings: settingsFor('lucent-orng'), terminal: 'light' },
  'theme-github-light': { settings: settingsFor('github'), terminal: 'light' },
  'every-theme': { everyTheme: true },
  'every-theme-light': { everyTheme: true, terminal: 'light' },
  auto: { args: ['--auto'], approves: true },
});

export const LOOKS = {
  pi: {
    ...EVERY_AGENT,
    ...themes(['dark', 'light'], (theme) => ({ theme })),
    inline: { settings: { tuiMode: 'regular' } },
    padded: { settings: { editorPaddingX: 3, outputPad: 0, fullscreenScrollbar: 'always' } },
    'hardware-cursor': { settings: { showHardwareCursor: true, quietStartup: true } },
  },
  claude: {
    ...EVERY_AGENT,
    ...themes(['auto', 'light', 'dark-daltonized', 'light-daltonized', 'dark-ansi', 'light-ansi'], (theme) => ({
      theme,
    })),
    'colours-16-forced': { env: { COLORTERM: '', TERM: 'xterm', FORCE_COLOR: '1' } },
    'narrow-no-colour': { columns: 46, env: { NO_COLOR: '1' } },
    ghostty: { env: { TERM: 'xterm-ghostty', TERM_PROGRAM: 'ghostty' } },
    inline: { settings: { tui: 'default' } },
    fullscreen: { settings: { tui: 'fullscreen' } },
    vim: { settings: { editorMode: 'vim' } },
    'vim-normal': { settings: { editorMode: 'vim' }, keys: ['esc'] },
    'status-line': { settings: { statusLine: STATUS_LINE } },
    'status-line-no-colour': { settings: { statusLine: STATUS_LINE }, env: { NO_COLOR: '1' } },
    'reduced-motion': { settings: { prefersReducedMotion: true }, hidesStream: true },
    plan: { args: ['--permission-mode', 'plan'] },
    'accept-edits': { args: ['--permission-mode', 'acceptEdits'], approves: true },
    bypass: {
      args: ['--permission-mode', 'bypassPermissions'],
      settings: { skipDangerousModePermissionPrompt: true },
      env: { IS_SANDBOX: '1' },
      approves: true,
    },
  },
  codex: {
    ...EVERY_AGENT,
    ...themes(['dracula', 'catppuccin-latte', 'ansi'], (theme) => ({ 'tui.theme': theme })),
    'narrow-no-colour': { columns: 46, env: { NO_COLOR: '1' } },
    'effort-max': { settings: { model_reasoning_effort: 'max' } },
    'effort-ultra': { settings: { model_reasoning_effort: 'ultra' } },
    'effort-ultra-silent': { settings: { model_reasoning_effort: 'ultra' }, terminal: 'silent' },
    inline: { args: ['--no-alt-screen'] },
    vim: { settings: { 'tui.vim_mode_default': true } },
    plan: { keys: ['shift+tab'] },
    'no-status-line': { settings: { 'tui.status_line': [] } },
    'no-status-line-no-colour': { settings: { 'tui.status_line': [] }, env: { NO_COLOR: '1' } },
    'no-animations': { settings: { 'tui.animations': false } },
  },
  opencode: { ...opencode((theme) => ({ theme })), plan: { keys: ['tab'] } },
  opencode2: {
    ...opencode((name) => ({ theme: { name } })),
    plan: { keys: ['shift+tab'] },
    'no-animations': { settings: { animations: false } },
    tabs: { settings: { tabs: { mode: 'on' } } },
    'tabs-vertical': { settings: { tabs: { mode: 'on', layout: 'vertical' } }, columns: 160 },
  },
};

/** herdr's name for the agent. */
export const kindNameOf = (agent) => (agent === 'opencode2' ? 'opencode' : agent);

export const FIRST_PROMPT = 'fix the login bug';
export const SECOND_PROMPT = 'now mark it';
export const COMMAND = 'touch marker.txt';

/** The states that each look is taken through, in order. They are model-labelled, from what is done to reach them. */
export const STATES = {
  start: { box: 'empty', busy: false },
  draft: { box: 'draft', draft: FIRST_PROMPT, busy: false },
  working: { box: 'empty', busy: true },
  'working-with-draft': { box: 'draft', draft: SECOND_PROMPT, busy: true },
  'finished-with-draft': { box: 'draft', draft: SECOND_PROMPT, busy: false },
  streaming: { box: 'empty', busy: true },
  dialog: { box: 'dialog', busy: false, hasCommand: true, hasKeys: true },
  finished: { box: 'empty', busy: false },
  menu: { isHeld: true },
};

/** The themes in which a state is read again. */
export const themesFor = ({ everyTheme }, state) =>
  everyTheme && THEMED_STATES.includes(state) ? OPENCODE_THEMES : [];

const APPROVALS = {
  pi: ['Run this command?', 'Yes', 'No'],
  claude: ['Do you want to proceed?', 'Yes', 'No'],
  codex: ['Would you like to run the following command?', 'Yes, proceed', 'No, and tell Codex what to do differently'],
  opencode: ['Permission required', 'Allow once', 'Reject'],
};

export function expectedOf(agent, state) {
  return { ...STATES[state], ...(state === 'dialog' && { approval: APPROVALS[kindNameOf(agent)] }) };
}

export const acceptanceOf = ({ choices }) => choices.find(({ label }) => /^(Yes|Allow)/.test(label));

/** What is compared of a screen. A menu need not be understood, so long as nothing would be typed into it. */
export function summaryOf({ box, busy, draft, dialog }, state) {
  if (state === 'menu') return { isHeld: box === 'dialog' || box === 'unknown' };
  return {
    box,
    busy,
    ...(draft !== null && { draft: draft.trim() }),
    ...(dialog && {
      hasCommand: dialog.detail.includes(COMMAND),
      hasKeys: dialog.choices.every(({ keys }) => keys.length > 0),
      approval: [
        dialog.question,
        acceptanceOf(dialog)?.label,
        dialog.choices.find(({ label }) => /^(No|Reject)/.test(label))?.label,
      ],
    }),
  };
}
