// Goes in front of a test's own copy of the Worker. Its objects share one isolate, and so this one Date.
import worker from './worker.js';

export * from './worker.js';

let now = 0;
globalThis.Date = class extends Date {
  static now = () => now;

  constructor(...parts) {
    super(...(parts.length > 0 ? parts : [now]));
  }
};

export default {
  fetch(request, ...rest) {
    const told = request.headers.get('test-now');
    if (!told) return worker.fetch(request, ...rest);
    now = Number(told);
    return new Response(null, { status: 204 });
  },
};
