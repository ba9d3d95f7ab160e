import type { Census } from '../../census/census.ts';
import { ambiguousTargetError, formatRef, LOCAL, parseRef } from '../../census/refs.ts';
import type { CensusSource } from '../../census/source.ts';
import { ClankieError } from '../../core/errors.ts';
import { oneLine } from '../../core/text.ts';
import type { Machines } from '../../machines/machines.ts';

type Params = Record<string, unknown>;

const HOLDS_ID = /^target$|(workspace|tab|pane)_id$/;

/** Picks a herdr call's session from its refs or `machine`, else the bound one, and turns the refs into herdr's ids. */
export async function routeCall(census: Census, machines: Machines, params: Params, isChange: boolean) {
  const { machine: named, ...given } = params;
  if (named !== undefined && typeof named !== 'string') throw refuse('machine: give its id or its label.');
  const chosen = named === undefined || named === LOCAL ? named : machines.find(named).profile.id;
  const sources = census.machines.flatMap(({ source }) => source ?? []);
  const hasSeveralMachines = census.machines.length > 1;
  let { target } = given;
  if (hasSeveralMachines && !chosen && typeof target === 'string' && !parseRef(target))
    target = (await census.resolve(target)).agent.ref;

  const wanted = new Set(chosen ? [chosen] : []);
  const text = JSON.stringify({ ...given, target }, (key, value) => {
    if (typeof value !== 'string' || !HOLDS_ID.test(key)) return value;
    const ref = parseRef(value);
    if (!ref && hasSeveralMachines && !chosen) {
      const candidates = sources.map(({ address }) => formatRef(address, oneLine(value, 100)));
      throw ambiguousTargetError(value, candidates);
    }
    if (!ref) return value;
    const machine = census.requireMachine(ref.machine);
    if (machine.source && machine.source.address.session !== ref.session)
      throw new ClankieError('target_not_found', `${oneLine(value, 200)} is in a session that Clankie does not lead.`);
    wanted.add(machine.id);
    return ref.id;
  });
  if (wanted.size > 1) throw refuse(`One call reaches one machine, and this names ${[...wanted].join(' and ')}.`);

  const machine = census.requireMachine([...wanted][0]);
  // The SSH link may be new, or dead without our knowing. A read is harmless either way, so it skips the check.
  const mustVerify = machine.source?.remote && (isChange || machine.problem);
  const source: CensusSource | undefined = mustVerify ? await machine.requireSource() : machine.source;
  if (!source) throw machine.problem;
  return { source, params: JSON.parse(text) as Params };
}

const refuse = (message: string) =>
  new ClankieError('invalid_params', message, { hint: 'Correct it and call again. Nothing was sent.' });
