# The system's `url` is GitLab's address as a browser shows it.
# The secret `token` is a personal, group or project access token with the scope `api`.
title: GitLab
description: >-
  Issues, merge requests, pipelines and files in GitLab. Issues (#1) and merge requests (!1) are numbered apart.
  To change code: create_branch, write_file, create_merge_request.
auth: {type: header, name: Authorization, value: "Bearer {token}"}
probe: whoami
options:
  account:
    description: The username that the token belongs to. Nothing that it does wakes an agent.
    default: ""
actions:
  whoami:
    description: The account that you act as.
    path: /api/v4/user
    select: '{"username": body.username, "name": body.name, "id": body.id}'
  list_projects:
    description: Find the projects that you are a member of.
    path: /api/v4/projects?membership=true&simple=true
    params:
      query: {type: string, as: search, description: Part of the name.}
      page: &page {type: integer, minimum: 1, default: 1}
      limit: &limit {type: integer, minimum: 1, maximum: 100, default: 20, as: per_page, description: Results on a page.}
    select: >-
      body.map(p, {"project": p.path_with_namespace, "description": p.description,
        "default_branch": has(p.default_branch) ? p.default_branch : null})
  list_issues:
    description: List or search a project's issues, newest first, without their text.
    path: /api/v4/projects/{project}/issues
    params:
      # Never the numeric id, which would get past a condition on the project's name.
      project: &project {type: string, pattern: "^[^/]+/.+$", description: "The full path, like acme/shop."}
      state: {enum: [opened, closed, all], default: opened}
      query: &words {type: string, as: search, description: Words to search for.}
      labels: {type: array, items: {type: string}, style: comma, description: Label names.}
      assignee: {type: string, as: assignee_username, description: A username.}
      page: *page
      limit: *limit
    select: >-
      body.map(i, {"number": i.iid, "title": i.title, "state": i.state, "labels": i.labels,
        "author": i.author == null ? null : i.author.username, "updated_at": i.updated_at})
  get_issue:
    description: Read an issue. Its comments come from list_comments.
    path: /api/v4/projects/{project}/issues/{number}
    params: &numbered
      project: *project
      number: {type: integer, minimum: 1, description: The number within the project (iid).}
    select: >-
      {"number": body.iid, "title": body.title, "body": body.description, "state": body.state, "labels": body.labels,
       "author": body.author == null ? null : body.author.username, "assignees": body.assignees.map(a, a.username),
       "confidential": body.confidential, "created_at": body.created_at, "url": body.web_url}
  # Text ends in an invisible mark, by which the events below know what Remit wrote.
  create_issue:
    description: Open an issue. Search first, so as not to repeat one.
    method: POST
    path: /api/v4/projects/{project}/issues
    params:
      project: *project
      title: &title {type: string, minLength: 1}
      body:
        # GitLab runs a line such as /close or /merge as a command.
        <<: &text
          type: string
          not: {pattern: '(^|\n)\s*/[^/* \n]+( |\n|$)'}
          description: Markdown. No line may start with a quick action, which is a slash and a word.
        default: ""
      confidential: {type: boolean, default: false}
    required: [title]
    body: >-
      {"title": params.title, "description": params.body + "\n\n<!-- remit -->", "confidential": params.confidential}
    select: &brief '{"number": body.iid, "state": body.state, "url": body.web_url}'
  update_issue:
    description: Change an issue's title, text, labels or assignees. What you leave out stays.
    method: PUT
    path: /api/v4/projects/{project}/issues/{number}
    params:
      <<: *numbered
      title: *title
      body: {<<: *text, as: description}
      add_labels: {type: string, description: Label names with commas between.}
      remove_labels: {type: string, description: Label names with commas between.}
      assignee_ids: {type: array, items: {type: integer}, description: Users' ids. They replace the present ones.}
    select: *brief
  close_issue:
    description: Close an issue.
    method: PUT
    path: /api/v4/projects/{project}/issues/{number}
    params: *numbered
    body: '{"state_event": "close"}'
    select: *brief
  list_comments:
    description: Read the comments on an issue or merge request, oldest first. `system` marks GitLab's own notes.
    path: /api/v4/projects/{project}/{kind}/{number}/notes?order_by=created_at&sort=asc
    params:
      <<: *numbered
      kind: &kind {enum: [issues, merge_requests]}
      page: *page
      limit: {<<: *limit, default: 50}
    select: >-
      body.map(n, {"id": n.id, "author": n.author == null ? null : n.author.username, "body": n.body,
        "system": n.system, "internal": has(n.internal) && n.internal == true, "created_at": n.created_at,
        "path": has(n.position) && n.position != null ? n.position.new_path : null,
        "line": has(n.position) && n.position != null && has(n.position.new_line) ? n.position.new_line : null})
  add_comment:
    description: Comment on an issue or merge request.
    method: POST
    path: /api/v4/projects/{project}/{kind}/{number}/notes
    params:
      <<: *numbered
      kind: *kind
      body: {<<: *text, minLength: 1}
    required: [body]
    body: '{"body": params.body + "\n\n<!-- remit -->"}'
    select: '{"id": body.id}'
  list_merge_requests:
    description: List or search a project's merge requests, newest first.
    path: /api/v4/projects/{project}/merge_requests
    params:
      project: *project
      state: {enum: [opened, closed, merged, all], default: opened}
      query: *words
      page: *page
      limit: *limit
    select: >-
      body.map(m, {"number": m.iid, "title": m.title, "state": m.state, "head": m.source_branch, "base": m.target_branch,
        "author": m.author == null ? null : m.author.username, "updated_at": m.updated_at})
  get_merge_request:
    description: Read a merge request, with its `sha` for merging and its latest pipeline.
    path: /api/v4/projects/{project}/merge_requests/{number}
    params: *numbered
    select: >-
      {"number": body.iid, "title": body.title, "body": body.description, "state": body.state,
       "author": body.author == null ? null : body.author.username, "draft": has(body.draft) && body.draft,
       "head": body.source_branch, "sha": body.sha, "base": body.target_branch, "url": body.web_url,
       "merge_status": has(body.detailed_merge_status) ? body.detailed_merge_status : null,
       "pipeline": has(body.head_pipeline) && body.head_pipeline != null
         ? {"id": body.head_pipeline.id, "status": body.head_pipeline.status} : null}
  get_merge_request_diff:
    description: Read a merge request's changes, file by file.
    path: /api/v4/projects/{project}/merge_requests/{number}/diffs
    params: {<<: *numbered, page: *page, limit: {<<: *limit, maximum: 30}}
    select: 'body.map(f, {"old_path": f.old_path, "path": f.new_path, "deleted": f.deleted_file, "diff": f.diff})'
  create_merge_request:
    description: Open a merge request.
    method: POST
    path: /api/v4/projects/{project}/merge_requests
    params:
      project: *project
      title: *title
      body: {<<: *text, default: ""}
      head: {type: string, description: The branch with the changes.}
      base: {type: string, description: The branch to merge into.}
    required: [title, head, base]
    body: >-
      {"title": params.title, "description": params.body + "\n\n<!-- remit -->",
       "source_branch": params.head, "target_branch": params.base}
    select: *brief
  merge:
    description: Merge a merge request, unless its head has moved from `sha`. Issues that it says it fixes are closed.
    method: PUT
    path: /api/v4/projects/{project}/merge_requests/{number}/merge
    params:
      <<: *numbered
      sha: {type: string, pattern: "^[0-9a-f]{40}([0-9a-f]{24})?$", description: The head commit that you read.}
      squash: {type: boolean}
    required: [sha]
    select: *brief
  list_jobs:
    description: See which jobs of a pipeline have passed.
    path: /api/v4/projects/{project}/pipelines/{pipeline}/jobs
    params:
      project: *project
      pipeline: {type: integer, minimum: 1, description: Its id from get_merge_request.}
      page: *page
      limit: {<<: *limit, default: 100}
    select: 'body.map(j, {"id": j.id, "name": j.name, "stage": j.stage, "status": j.status, "url": j.web_url})'
  get_job_log:
    description: Read the end of a job's log.
    path: /api/v4/projects/{project}/jobs/{job}/trace
    params:
      project: *project
      job: {type: integer, minimum: 1, description: Its id from list_jobs.}
    select: '[body.split("\n")].map(lines, lines.slice(math.greatest(0, size(lines) - 300), size(lines)).join("\n"))[0]'
  list_files:
    description: List a folder.
    path: /api/v4/projects/{project}/repository/tree
    params:
      project: *project
      path: {type: string, description: By default the top folder.}
      ref: &ref {type: string, default: HEAD, description: "A branch, tag or commit. HEAD is the default branch."}
      page: *page
      limit: {<<: *limit, default: 100}
    select: 'body.map(e, {"path": e.path, "type": e.type})'
  read_file:
    description: Read a text file.
    path: /api/v4/projects/{project}/repository/files/{path}
    params:
      project: *project
      path: {type: string, description: Like src/main.py.}
      ref: *ref
    select: >-
      base64.encode(bytes(string(base64.decode(body.content)))) == body.content
      ? {"path": body.file_path, "last_commit": body.last_commit_id, "text": string(base64.decode(body.content))}
      : {"path": body.file_path, "last_commit": body.last_commit_id, "size": body.size, "note": "This is not UTF-8 text."}
  create_branch:
    description: Start a branch to work on.
    method: POST
    path: /api/v4/projects/{project}/repository/branches
    params:
      project: *project
      branch: &branch {type: string, pattern: "^agent/[A-Za-z0-9._/-]+$", description: Its name starts with agent/.}
      from: {type: string, as: ref, description: A branch or commit.}
    required: [branch, from]
    select: '{"branch": body.name, "sha": body.commit.id}'
  # A commit to another branch, or a new pipeline, could do what merge and close_issue do.
  write_file:
    description: Commit one text file to a branch from create_branch.
    method: POST
    path: /api/v4/projects/{project}/repository/commits
    params:
      project: *project
      branch: *branch
      path: {type: string, not: {pattern: '(^|/)\.gitlab(-ci\.yml|/)'}, description: Not .gitlab-ci.yml or under .gitlab.}
      text: {type: string, description: The whole new content.}
      message: {type: string, minLength: 1, description: The commit message.}
      last_commit: {type: string, description: "To replace a file: this value from read_file. Leave it out for a new file."}
    required: [branch, path, text, message]
    body: >-
      {"branch": params.branch, "commit_message": params.message, "actions": [has(params.last_commit)
        ? {"action": "update", "file_path": params.path, "content": params.text, "last_commit_id": params.last_commit}
        : {"action": "create", "file_path": params.path, "content": params.text}]}
    select: '{"commit": body.id}'
webhook: {signature: gitlab}
events:
  issue_opened:
    description: Somebody opened an issue.
    when: >-
      has(body.object_kind) && body.object_kind == "issue"
      && has(body.object_attributes.action) && body.object_attributes.action == "open"
      && (body.object_attributes.description == null || !body.object_attributes.description.endsWith("<!-- remit -->"))
      && body.user.username.lowerAscii() != options.account.lowerAscii()
    id: '"issue-" + string(body.object_attributes.id)'
    title: 'body.project.path_with_namespace + "#" + string(body.object_attributes.iid) + ": " + body.object_attributes.title'
    select: &opened >-
      {"project": body.project.path_with_namespace, "number": body.object_attributes.iid, "sender": body.user.username,
       "title": body.object_attributes.title, "body": body.object_attributes.description,
       "url": body.object_attributes.url}
  merge_request_opened:
    description: Somebody opened a merge request.
    when: >-
      has(body.object_kind) && body.object_kind == "merge_request"
      && has(body.object_attributes.action) && body.object_attributes.action == "open"
      && (body.object_attributes.description == null || !body.object_attributes.description.endsWith("<!-- remit -->"))
      && body.user.username.lowerAscii() != options.account.lowerAscii()
    id: '"merge-request-" + string(body.object_attributes.id)'
    title: 'body.project.path_with_namespace + "!" + string(body.object_attributes.iid) + ": " + body.object_attributes.title'
    select: *opened
  comment_added:
    description: Somebody commented on an issue or merge request.
    when: >-
      has(body.object_kind) && body.object_kind == "note"
      && body.object_attributes.noteable_type in ["Issue", "MergeRequest"] && body.object_attributes.system != true
      && (!has(body.object_attributes.action) || body.object_attributes.action == "create")
      && !body.object_attributes.note.endsWith("<!-- remit -->")
      && body.user.username.lowerAscii() != options.account.lowerAscii()
    id: '"comment-" + string(body.object_attributes.id)'
    title: >-
      body.project.path_with_namespace + (has(body.issue) ? "#" + string(body.issue.iid) + ": " + body.issue.title
        : "!" + string(body.merge_request.iid) + ": " + body.merge_request.title)
    select: >-
      {"project": body.project.path_with_namespace, "kind": has(body.issue) ? "issues" : "merge_requests",
       "number": has(body.issue) ? body.issue.iid : body.merge_request.iid, "comment": body.object_attributes.note,
       "sender": body.user.username, "url": body.object_attributes.url}
