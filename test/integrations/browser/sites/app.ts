// A chat site's own script. It shows a message before the server has it, streams replies, and navigates without reloading.
import { Schema } from 'prosemirror-model';
import { EditorState } from 'prosemirror-state';
import { EditorView } from 'prosemirror-view';
import { MARKUP } from './markup.ts';

const markup = MARKUP[location.host];
const state = { id: undefined, messages: [], isReplying: false, hasFailed: false };
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const toHtml = (text) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
const ask = (path, body) => fetch(`/api/${path}`, { method: 'POST', body: JSON.stringify(body) }).then((r) => r.json());

document.body.innerHTML = `<main id="thread"></main>${markup.frame}`;
const [thread, controls] = ['thread', 'controls'].map((id) => document.getElementById(id));
const box = markup.editor ? makeEditor() : makeTextarea();
controls.onclick = () => (state.isReplying ? Object.assign(state, { isStopped: true }) : submit());
window.visit = (id) => {
  history.pushState(null, '', markup.path(id));
  return load();
};
void load();

function makeEditor() {
  const paragraph = { content: 'text*', toDOM: () => ['p', 0], parseDOM: [{ tag: 'p' }] };
  const schema = new Schema({ nodes: { doc: { content: 'paragraph+' }, paragraph, text: {} } });
  const view = new EditorView(document.getElementById('box'), {
    state: EditorState.create({ schema }),
    attributes: { ...markup.editor, style: 'white-space: pre-wrap' },
    handleKeyDown: (_, { key }) => key === 'Enter' && Boolean(submit()),
    dispatchTransaction(change) {
      view.updateState(view.state.apply(change));
      setTimeout(drawControls);
    },
  });
  return {
    read: () => view.state.doc.textBetween(0, view.state.doc.content.size, '\n'),
    clear: () => view.updateState(EditorState.create({ schema })),
  };
}

// As under React, the text is what the last input event said.
function makeTextarea() {
  const area = document.querySelector('textarea');
  let text = '';
  area.oninput = () => {
    text = area.value;
    setTimeout(drawControls);
  };
  area.onkeydown = ({ key }) => key !== 'Enter' || !submit();
  return {
    read: () => text,
    clear() {
      [text, area.value] = ['', ''];
    },
  };
}

async function load() {
  const id = /\/(?:c|chat|s)\/([\w-]+)$/.exec(location.pathname)?.[1];
  Object.assign(state, { id, messages: id ? await ask('read', { id }) : [], hasFailed: false });
  draw();
}

async function submit() {
  const text = box.read();
  if (!text.trim() || state.isReplying) return;
  const asked = { id: crypto.randomUUID(), role: 'user', text };
  box.clear();
  Object.assign(state, { messages: [...state.messages, asked], isReplying: true, isStopped: false, hasFailed: false });
  draw();
  const { id, reply } = await ask('send', { id: state.id, asked });
  if (reply && !state.id) history.replaceState(null, '', markup.path(id));
  if (reply) await stream(Object.assign(state, { id }).messages, reply);
  Object.assign(state, { isReplying: false, hasFailed: !reply });
  draw();
}

async function stream(messages, reply) {
  const growing = { ...reply, text: '' };
  messages.push(growing);
  for (const share of [0.4, 0.8, 1]) {
    growing.text = reply.text.slice(0, reply.text.length * share);
    draw();
    await pause(30);
  }
  while (window.isHeld && !state.isStopped) await pause(100);
}

function draw() {
  const toBlocks = (text = '') =>
    text
      .split('```')
      .map((part, at) => (at % 2 ? markup.code(toHtml(part)) : `<p>${toHtml(part)}</p>`))
      .join('');
  const drawn = state.messages.map(({ id, role, text, thinking }, at, { length }) =>
    role === 'user'
      ? markup.user(toBlocks(text), id, at + 1)
      : markup.assistant(toBlocks(text), id, state.isReplying && at === length - 1, at + 1, toBlocks(thinking)),
  );
  thread.innerHTML = drawn.join('') + (state.hasFailed ? markup.failure : '');
  drawControls();
}

function drawControls() {
  const mode = state.isReplying ? 'replying' : box.read().trim() && !window.isFull ? 'ready' : 'empty';
  if (controls.dataset.mode !== mode) controls.innerHTML = markup.controls[mode];
  controls.dataset.mode = mode;
}
