import { useState } from 'preact/hooks';
import { CodeInput, Problem } from '../components/common.tsx';
import { pair } from '../state/pairing.ts';
import { state } from '../state/store.ts';

export function PairView() {
  const [code, setCode] = useState('');
  const { pairing, link } = state;
  function submit(event: Event) {
    event.preventDefault();
    void pair(code);
  }
  return (
    <main class="pair">
      <form onSubmit={submit}>
        <img src="/page/icon.svg" alt="" />
        <h1>{link === 'revoked' ? 'This client was revoked' : 'Pair with Clankie'}</h1>
        <p>
          Run <code>clankie pair</code> on your computer. Scan its picture, or type its code here.
        </p>
        <CodeInput label="Pairing code" autocomplete="one-time-code" code={code} setCode={setCode} />
        <button type="submit" class="primary" disabled={pairing === 'busy'}>
          {pairing === 'busy' ? 'Pairing…' : 'Pair'}
        </button>
        {pairing !== 'busy' && <Problem failure={pairing} />}
      </form>
    </main>
  );
}
