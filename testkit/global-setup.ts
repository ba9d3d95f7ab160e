import { kind, path } from './herdr/which.ts';

export default function setup() {
  console.log(
    kind === 'real'
      ? `herdr: the real one, at ${path}`
      : 'herdr: the stand-in (set HERDR_BIN or put herdr on PATH to test against the real one)',
  );
}
