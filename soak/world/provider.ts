import { type Model, type ModelRequest, type ScriptResult, startModel } from '../../testkit/model.ts';
import type { Sandbox } from '../../testkit/sandbox.ts';

/** The one provider behind the agents and the captain. While `status` is set, it refuses every request with that. */
export class Provider {
  status: number | undefined;
  refusals = 0;
  readonly #models: Model[] = [];

  /** `note` sees each request, even one that is refused. */
  async serve(
    sandbox: Sandbox,
    answer: (request: ModelRequest) => Promise<ScriptResult>,
    note?: (request: ModelRequest) => void,
  ) {
    const model = await startModel(async (request) => {
      // Thousands of whole conversations would be kept.
      model.requests.length = 0;
      note?.(request);
      if (!this.status) return answer(request);
      this.refusals++;
      return { status: this.status };
    });
    sandbox.onDispose(model.close);
    this.#models.push(model);
    return model.url;
  }

  get errors(): Error[] {
    return this.#models.flatMap(({ errors }) => errors);
  }
}
