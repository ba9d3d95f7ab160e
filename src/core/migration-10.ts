/** `json_object` arguments for fields of the old record. `new=old` renames one, and `?default` fills in a missing one. */
const fields = (list: string) =>
  list.split(/\s+/).map((field) => {
    const [, name, old = name, fallback = 'null'] = /^(\w+)(?:=([\w.]+))?(?:\?(.+))?$/.exec(field) ?? [];
    return `'${name}', json(coalesce(data -> '$.${old}', '${fallback}'))`;
  });

const object = (list: string, ...more: string[]) => `json_object(${[...fields(list), ...more]})`;

/** The value, or null if the old field is. */
const ifSet = (old: string, value: string) => `json(iif(data ->> '$.${old}' IS NULL, NULL, ${value}))`;

const step = (old: string) => `CASE data ->> '${old}' WHEN 'waiting' THEN 'queued' WHEN 'opening' THEN 'opening_pane'
  WHEN 'telling' THEN 'prompting' WHEN 'listening' THEN 'awaiting_reply' WHEN 'asking' THEN 'awaiting_answer'
  WHEN 'resting' THEN 'rate_limited' WHEN 'settled' THEN 'ended' ELSE data ->> '${old}' END`;

// A task that does not say where a command came from keeps the one that it has as its own.
const command = (name: string) =>
  object(
    `command=${name} folder=commandOptions.${name}.folder?"" env=commandOptions.${name}.env?[]`,
    `'isOwn', json(coalesce(data -> '$.commandOptions.${name}.isOwn', iif(data ->> '${name}' IS NULL, 'false', 'true')))`,
  );

const run = (name: string, old: string) =>
  `command=${name}?"" exitCode=${old}.exitCode output=${old}.output isTimedOut=${old}.isLate?false seconds=${old}.seconds`;

/** Splits each task's one record into a task, a worktree, an assignment, a check and a landing. */
export const SPLIT_TASKS = `
  CREATE TABLE worktrees (task_id TEXT PRIMARY KEY REFERENCES tasks (id) ON DELETE CASCADE, data TEXT NOT NULL) STRICT;
  CREATE TABLE checks (task_id TEXT PRIMARY KEY REFERENCES tasks (id) ON DELETE CASCADE, data TEXT NOT NULL) STRICT;
  CREATE TABLE landings (task_id TEXT PRIMARY KEY REFERENCES tasks (id) ON DELETE CASCADE, data TEXT NOT NULL) STRICT;
  CREATE TABLE assignments (
    task_id TEXT NOT NULL REFERENCES tasks (id) ON DELETE CASCADE,
    role TEXT NOT NULL DEFAULT 'author',
    data TEXT NOT NULL,
    PRIMARY KEY (task_id, role)
  ) STRICT;

  -- A task that has no lineage: its start stands for all the unlanded tasks that it follows, or else for the base.
  UPDATE tasks SET data = json_set(data, '$.builtOn', json((
    WITH RECURSIVE earlier (id) AS (
      SELECT value FROM json_each(tasks.data, '$.after')
      UNION SELECT value FROM earlier JOIN tasks AS other USING (id), json_each(other.data, '$.after')
    )
    SELECT json_group_array(json_object('id', id, 'commit', tasks.data ->> 'start'))
    FROM earlier JOIN tasks AS other USING (id) WHERE other.state != 'landed' AND tasks.state != 'landed'
  ))) WHERE data ->> 'start' NOT NULL AND data -> 'builtOn' IS NULL;
  UPDATE tasks SET data = json_insert(data, '$.baseCommits', json_array(data ->> 'start')) WHERE data ->> 'builtOn' = '[]';

  -- A landing that names the tasks which it brings, but not their commits.
  UPDATE tasks SET data = json_insert(data, '$.landing.cargo.commits', json((
    SELECT json_group_object(value, tasks.data ->> 'start') FROM json_each(tasks.data, '$.landing.cargo.tasks')
  ))) WHERE data ->> 'landing' NOT NULL;

  INSERT INTO worktrees SELECT id, ${object(
    `repo base branch path=worktree isIncomplete?false baseCommits?[] builtOn?[] isSetUp generatedFiles=litter setupFiles
      generatedIgnored=ignored ignoredFiles=strays leftovers=cleared survivors?[]`,
    `'machine', ${ifSet('machine', object('id=machine.id label=machine.label repo=machine.repo archiveFolder=machine.attic'))}`,
    `'created', ${ifSet('start', object('start gitFolder'))}`,
    `'setupRun', ${ifSet('setupResult', object(run('setup', 'setupResult')))}`,
    `'running', ${ifSet('running', object('name=running.what dirtyBefore=running.had'))}`,
    `'cleanup', ${ifSet('cleanup', object('isPaneClosed=cleanup.isPaneClosed isRemoved=cleanup.isWorktreeRemoved whyKept=cleanup.why'))}`,
  )} FROM tasks;

  INSERT INTO assignments (task_id, data) SELECT id, ${object(
    `name=id kind args createdAt launches mayLaunch refusesAddedArgs?false pane startingSince identity=pin records=source
      screen hold isBriefed outbox sent promptId lastTurnEnd=heard answer hasOpenQuestion isEndingUnstated rateLimit=rest tokens`,
  )} FROM tasks;

  INSERT INTO checks SELECT id, ${object(`${run('check', 'checked')} commit=checked.commit`)}
  FROM tasks WHERE data ->> 'checked' NOT NULL;

  INSERT INTO landings SELECT id, ${object(
    'error=refusal askedBy pushedCommit=pushed',
    `'pullRequest', ${ifSet('pullRequest', object('url=pullRequest commit=described'))}`,
    `'request', ${ifSet(
      'landing',
      object(
        'asPullRequest=landing.asPullRequest isUnattended=landing.isUnattended madeCommit=landing.made at=landing.at',
        "'phase', replace(replace(data ->> '$.landing.phase', 'asked', 'proposed'), 'begun', 'started')",
        "'approvedCommit', coalesce(data ->> '$.landing.approved', data ->> 'commit')",
        `'contents', ${object('tasks=landing.cargo.commits fileCount=landing.cargo.fileCount files=landing.cargo.files')}`,
      ),
    )}`,
  )} FROM tasks;

  UPDATE tasks SET data = ${object(
    `id title brief after retries deadlineMs conversation createdAt updatedAt epoch outage clock retriesLeft
      isAutoCommitted=isSweptUp accepted?{} questionedCommit=questioned`,
    `'step', ${step('step')}, 'next', ${step('goal')}`,
    `'ending', ${ifSet('ending', "json_insert(data -> 'ending', '$.isQuiet', json('false'))")}`,
    `'submission', ${ifSet('commit', object('commit changes concerns'))}`,
    `'config', ${object(
      'folder=commandOptions.folder?"" commandSeconds mayTrust',
      "'top', coalesce(data ->> '$.commandOptions.top', data ->> 'repo')",
      `'check', ${command('check')}, 'setup', ${command('setup')}`,
    )}`,
  )};
  CREATE INDEX tasks_by_update ON tasks (data ->> 'updatedAt');
`;
