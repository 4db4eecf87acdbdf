title: Remit
description: |
  Remit carries out your actions and adds the credentials, so you need none.
  A call that comes back `parked` waits for a person: carry on with other work, then call run_approved with its approval.
  When something is denied or broken, report the obstacle with report. Do not work around it.
protocol: python
max_result: 4MB
actions:
  wait_for_approval:
    description: Wait for a person's decision on a parked call, and return its status. It may still be pending.
    read_only: true
    params:
      approval: {type: string, maxLength: 64, description: The id that the parked call returned.}
      seconds: {type: integer, minimum: 0, maximum: 300, default: 30}
    required: [approval]
  run_approved:
    description: Run a parked call that a person has approved, with exactly the values that they saw.
    params:
      approval: {type: string, maxLength: 64, description: The id that the parked call returned.}
    required: [approval]
  report:
    description: Tell the responsible person about an obstacle, or something that they should know. It holds nothing up.
    params:
      about: {type: string, maxLength: 200, description: The agent or system concerned. By default it is you.}
      title: {type: string, minLength: 1, maxLength: 300}
      detail: {type: string, maxLength: 20000, default: ""}
      kind: {enum: [note, finding], default: note}
      to: {type: string, maxLength: 200, description: A colleague to wake with this report.}
    required: [title]

  propose:
    description: Propose a complete new config file for an agent. Nothing changes until a person accepts it.
    params:
      agent: &agent {type: string, pattern: "^[a-z0-9][a-z0-9-]{0,62}$"}
      config: &config {type: string, description: The whole YAML text of the agent's file.}
      title: {type: string, minLength: 1, maxLength: 300}
      rationale: {type: string, maxLength: 20000, default: ""}
    required: [agent, config, title]
  create_agent:
    description: Create an agent. An admin must approve it first.
    params: {name: *agent, config: *config}
    required: [name, config]
  set_config:
    description: Replace an agent's config file. An admin must approve it first.
    params: {agent: *agent, config: *config}
    required: [agent, config]
  set_permission:
    description: Put an action on an agent's allow, ask or deny list. An admin must approve it first.
    params:
      agent: *agent
      action: {type: string, minLength: 1, maxLength: 200}
      effect: {enum: [allow, ask, deny]}
    required: [agent, action, effect]

  list_agents:
    description: List the agents with their title, kind and owner.
    read_only: true
  work_record:
    description: Counted facts about what an agent did, split by config commit. It holds no payloads.
    read_only: true
    params:
      agent: *agent
      days: {type: number, exclusiveMinimum: 0, maximum: 3650, default: 30}
    required: [agent]
  read_config:
    description: The running config file of an agent, and the access that it gives.
    read_only: true
    params: {agent: *agent}
    required: [agent]
  read_call:
    description: One recorded call with its parameters. A person must approve each reading.
    read_only: true
    params:
      call: {type: [string, integer], description: The call's id.}
    required: [call]
  read_source:
    description: A file or folder of the running Remit's source.
    read_only: true
    params:
      path: {type: string, maxLength: 1000}
    required: [path]
  search_source:
    description: Lines of the running Remit's source that hold the text.
    read_only: true
    params:
      text: {type: string, minLength: 2, maxLength: 200}
    required: [text]

  log_decision:
    description: Log a call of judgement made on a long run. Routine ones are kept for you; the rest go to a person.
    params:
      run: &run {type: string, minLength: 1, maxLength: 200, description: The name of this run.}
      item: &item {type: string, minLength: 1, maxLength: 300, description: The title of the roadmap item.}
      kind: {enum: [question, interpretation, phase]}
      text: {type: string, minLength: 1, maxLength: 20000}
      options: {type: array, items: {type: string, maxLength: 2000}, maxItems: 50}
      recommended: {type: string, maxLength: 2000}
      answer: {type: string, maxLength: 20000}
      unsure: {type: boolean, default: false}
      waiting: {type: boolean, description: You cannot go on until this is answered. The answer will wake you.}
    required: [run, item, kind, text]
  submit_questions:
    description: Hand in a Markdown question file with your answers. Handing it in again updates its entries.
    params: {run: *run, item: *item, markdown: {type: string}}
    required: [run, item, markdown]
  pending_decisions:
    description: The logged decisions that nobody has answered, each with the options that you may run.
    read_only: true
  decide:
    description: Run one of the options that pending_decisions listed for an entry.
    params:
      entry: {type: string, maxLength: 64}
      option: {type: string, maxLength: 64}
    required: [entry, option]
