# The system's `url` is Gitea's address as a browser shows it.
# The secret `token` is an access token with the scopes read:user, write:issue and write:repository.
title: Gitea
description: >-
  Issues, pull requests and files in Gitea. Pull requests share their numbers with issues, so comments, labels and
  closing work on both. To change code: create_branch, write_file, create_pull.
auth: {type: header, name: Authorization, value: "token {token}"}
probe: whoami
options:
  account:
    description: The login that the token belongs to. Nothing that it does wakes an agent.
    default: ""
actions:
  whoami:
    description: The account that you act as.
    path: /api/v1/user
    select: '{"login": body.login, "name": body.full_name}'
  list_repos:
    description: Find the repositories that you can see.
    path: /api/v1/repos/search
    params:
      query: {type: string, as: q, description: Part of the name.}
      page: &page {type: integer, minimum: 1, default: 1}
      limit: &limit {type: integer, minimum: 1, maximum: 50, default: 20, description: Results on a page.}
    select: >-
      body.data.map(r, {"owner": r.owner.login, "repo": r.name, "description": r.description,
        "default_branch": r.default_branch})
  list_issues:
    description: List or search a repository's issues or pull requests, newest first, without their text.
    path: /api/v1/repos/{owner}/{repo}/issues
    params:
      <<: &repo
        owner: {type: string, description: The user or organisation.}
        repo: {type: string}
      kind: {enum: [issues, pulls], default: issues, as: type}
      state: {enum: [open, closed, all], default: open}
      query: {type: string, as: q, description: Words to search for.}
      labels: {type: array, items: {type: string}, style: comma, description: Label names.}
      assignee: {type: string, as: assigned_by, description: A login.}
      page: *page
      limit: *limit
    select: >-
      body.map(i, {"number": i.number, "title": i.title, "state": i.state, "author": i.user.login,
        "labels": i.labels == null ? [] : i.labels.map(l, l.name), "comments": i.comments, "updated_at": i.updated_at})
  get_issue:
    description: Read an issue. Its comments come from list_comments.
    path: /api/v1/repos/{owner}/{repo}/issues/{number}
    params: &numbered
      <<: *repo
      number: {type: integer, minimum: 1}
    select: >-
      {"number": body.number, "title": body.title, "body": body.body, "state": body.state, "author": body.user.login,
       "labels": body.labels == null ? [] : body.labels.map(l, l.name),
       "assignees": body.assignees == null ? [] : body.assignees.map(a, a.login),
       "comments": body.comments, "created_at": body.created_at, "url": body.html_url}
  # Text ends in an invisible mark, by which the events below know what Remit wrote.
  create_issue:
    description: Open an issue. Search first, so as not to repeat one.
    method: POST
    path: /api/v1/repos/{owner}/{repo}/issues
    params:
      <<: *repo
      title: &title {type: string, minLength: 1}
      body: &description {type: string, default: "", description: Markdown.}
    required: [title]
    body: '{"title": params.title, "body": params.body + "\n\n<!-- remit -->"}'
    select: &brief '{"number": body.number, "state": body.state, "url": body.html_url}'
  update_issue:
    description: Change the title, text or assignees of an issue or pull request. What you leave out stays.
    method: PATCH
    path: /api/v1/repos/{owner}/{repo}/issues/{number}
    params:
      <<: *numbered
      title: *title
      body: {type: string, description: Markdown. It replaces the whole text.}
      assignees: {type: array, items: {type: string}, description: Logins. They replace the present ones.}
    select: *brief
  close_issue:
    description: Close an issue, or a pull request without merging it.
    method: PATCH
    path: /api/v1/repos/{owner}/{repo}/issues/{number}
    params: *numbered
    body: '{"state": "closed"}'
    select: *brief
  add_labels:
    description: Add labels that the repository already has to an issue or pull request. Gives the labels now on it.
    method: POST
    path: /api/v1/repos/{owner}/{repo}/issues/{number}/labels
    params:
      <<: *numbered
      labels: {type: array, minItems: 1, items: {type: string}, description: Label names. Unknown ones are ignored.}
    required: [labels]
    select: body.map(l, l.name)
  list_comments:
    description: Read the comments on an issue or pull request, oldest first.
    path: /api/v1/repos/{owner}/{repo}/issues/{number}/comments
    params:
      <<: *numbered
      since: {type: string, description: "Only those changed since this time, like 2027-01-31T08:00:00Z."}
    select: 'body.map(c, {"id": c.id, "author": c.user.login, "body": c.body, "created_at": c.created_at})'
  add_comment:
    description: Comment on an issue or pull request.
    method: POST
    path: /api/v1/repos/{owner}/{repo}/issues/{number}/comments
    params:
      <<: *numbered
      body: &text {type: string, minLength: 1, description: Markdown.}
    required: [body]
    body: '{"body": params.body + "\n\n<!-- remit -->"}'
    select: '{"id": body.id, "url": body.html_url}'
  get_pull:
    description: Read a pull request. Its `sha` is what get_checks, review_pull and merge_pull need.
    path: /api/v1/repos/{owner}/{repo}/pulls/{number}
    params: *numbered
    select: >-
      {"number": body.number, "title": body.title, "body": body.body, "state": body.state, "author": body.user.login,
       "head": body.head.ref, "sha": body.head.sha, "base": body.base.ref,
       "mergeable": body.mergeable, "merged": body.merged, "url": body.html_url}
  get_pull_diff:
    description: Read a pull request's changes as a unified diff.
    path: /api/v1/repos/{owner}/{repo}/pulls/{number}.diff
    params: *numbered
  create_pull:
    description: Open a pull request.
    method: POST
    path: /api/v1/repos/{owner}/{repo}/pulls
    params:
      <<: *repo
      title: *title
      body: *description
      head: {type: string, description: The branch with the changes.}
      base: {type: string, description: The branch to merge into.}
    required: [title, head, base]
    body: '{"title": params.title, "body": params.body + "\n\n<!-- remit -->", "head": params.head, "base": params.base}'
    select: *brief
  # An approval can set off a scheduled merge, so it is not among the verdicts.
  review_pull:
    description: Review a pull request, with remarks on single lines if you like. Approving is left to people.
    method: POST
    path: /api/v1/repos/{owner}/{repo}/pulls/{number}/reviews
    params:
      <<: *numbered
      sha: &sha {type: string, pattern: "^[0-9a-f]{40}([0-9a-f]{24})?$", description: The head commit that you read.}
      verdict: {enum: [COMMENT, REQUEST_CHANGES], default: COMMENT}
      body: *text
      comments:
        type: array
        default: []
        items:
          type: object
          properties:
            path: {type: string}
            line: {type: integer, minimum: 1, description: In the new version of the file.}
            body: {type: string, minLength: 1}
          required: [path, line, body]
          additionalProperties: false
    required: [sha, body]
    body: >-
      {"commit_id": params.sha, "event": params.verdict, "body": params.body + "\n\n<!-- remit -->",
       "comments": params.comments.map(c, {"path": c.path, "new_position": c.line, "body": c.body})}
    select: '{"id": body.id, "state": body.state, "url": body.html_url}'
  merge_pull:
    description: Merge a pull request, unless its head has moved from `sha`. Issues that it says it fixes are closed.
    method: POST
    path: /api/v1/repos/{owner}/{repo}/pulls/{number}/merge
    params:
      <<: *numbered
      sha: {<<: *sha, as: head_commit_id}
      method: {enum: [merge, squash, rebase], default: merge, as: Do}
    required: [sha]
    select: '{"merged": true}'
  get_checks:
    description: See whether a commit's checks have passed.
    path: /api/v1/repos/{owner}/{repo}/commits/{sha}/status
    params: {<<: *repo, sha: *sha, page: *page, limit: {<<: *limit, default: 50}}
    select: >-
      {"state": body.state, "checks": body.statuses == null ? [] : body.statuses.map(s,
        {"name": s.context, "state": s.status, "description": s.description, "url": s.target_url})}
  list_files:
    description: List the top folder, or every file.
    path: /api/v1/repos/{owner}/{repo}/git/trees/{ref}
    params:
      <<: *repo
      ref: {type: string, default: HEAD, description: "A branch, tag or commit. HEAD is the default branch."}
      recursive: {type: boolean, default: false}
      page: *page
    select: '{"total": body.total_count, "paths": body.tree.map(e, e.type == "tree" ? e.path + "/" : e.path)}'
  read_file:
    description: Read a text file, or list a folder.
    path: /api/v1/repos/{owner}/{repo}/contents/{+path}
    params:
      <<: *repo
      path: {type: string, description: Like src/main.py.}
      ref: {type: string, description: "A branch, tag or commit; by default the default branch."}
    select: >-
      type(body) == list ? body.map(e, {"path": e.path, "type": e.type, "size": e.size})
      : body.content != null && base64.encode(bytes(string(base64.decode(body.content)))) == body.content
      ? {"path": body.path, "sha": body.sha, "text": string(base64.decode(body.content))}
      : {"path": body.path, "sha": body.sha, "size": body.size, "note": "This is not UTF-8 text, or is too large."}
  create_branch:
    description: Start a branch to work on.
    method: POST
    path: /api/v1/repos/{owner}/{repo}/branches
    params:
      <<: *repo
      branch:
        <<: &branch {type: string, pattern: "^agent/[A-Za-z0-9._/-]+$", description: Its name starts with agent/.}
        as: new_branch_name
      from: {type: string, as: old_ref_name, description: "A branch, tag or commit; by default the default branch."}
    required: [branch]
    select: '{"branch": body.name, "sha": body.commit.id}'
  # A commit to another branch, or a new workflow, could do what merge_pull and close_issue do.
  write_file:
    description: Commit one text file to a branch from create_branch.
    method: POST
    path: /api/v1/repos/{owner}/{repo}/contents
    params:
      <<: *repo
      branch: *branch
      path: {type: string, not: {pattern: '(^|[/\\])\.git(ea|hub)[/\\]'}, description: Not under .gitea or .github.}
      text: {type: string, description: The whole new content.}
      message: {type: string, minLength: 1, description: The commit message.}
      sha: {type: string, description: "To replace a file: its `sha` from read_file. Leave it out for a new file."}
    required: [branch, path, text, message]
    body: >-
      {"branch": params.branch, "message": params.message, "files": [{"path": params.path,
        "operation": has(params.sha) ? "update" : "create", "sha": has(params.sha) ? params.sha : "",
        "content": base64.encode(bytes(params.text))}]}
    select: '{"commit": body.commit.sha, "sha": body.files[0].sha}'
# The header that names the kind of event is not signed, so each condition goes by the body.
webhook: {signature: gitea}
events:
  issue_opened:
    description: Somebody opened an issue.
    when: >-
      has(body.action) && body.action == "opened" && has(body.issue) && !body.issue.body.endsWith("<!-- remit -->")
      && body.sender.login.lowerAscii() != options.account.lowerAscii()
    id: '"issue-" + string(body.issue.id)'
    title: &issue_title 'body.repository.full_name + "#" + string(body.issue.number) + ": " + body.issue.title'
    select: >-
      {"owner": body.repository.owner.login, "repo": body.repository.name, "number": body.issue.number,
       "title": body.issue.title, "body": body.issue.body, "sender": body.sender.login, "url": body.issue.html_url,
       "assignees": body.issue.assignees == null ? [] : body.issue.assignees.map(a, a.login)}
  comment_added:
    description: Somebody commented on an issue or pull request.
    when: >-
      has(body.action) && body.action == "created" && has(body.comment) && has(body.issue)
      && !body.comment.body.endsWith("<!-- remit -->") && body.sender.login.lowerAscii() != options.account.lowerAscii()
    id: '"comment-" + string(body.comment.id)'
    title: *issue_title
    select: >-
      {"owner": body.repository.owner.login, "repo": body.repository.name, "number": body.issue.number,
       "title": body.issue.title, "is_pull": body.is_pull, "comment": body.comment.body, "sender": body.sender.login,
       "url": body.comment.html_url}
  pull_opened:
    description: Somebody opened a pull request.
    when: >-
      has(body.action) && body.action == "opened" && has(body.pull_request) && !has(body.issue)
      && !body.pull_request.body.endsWith("<!-- remit -->")
      && body.sender.login.lowerAscii() != options.account.lowerAscii()
    id: '"pull-" + string(body.pull_request.id)'
    title: &pull_title >-
      body.repository.full_name + "#" + string(body.pull_request.number) + ": " + body.pull_request.title
    select: >-
      {"owner": body.repository.owner.login, "repo": body.repository.name, "number": body.pull_request.number,
       "title": body.pull_request.title, "body": body.pull_request.body, "sha": body.pull_request.head.sha,
       "sender": body.sender.login, "url": body.pull_request.html_url}
  pull_reviewed:
    description: Somebody reviewed a pull request.
    when: >-
      has(body.action) && body.action == "reviewed" && has(body.review) && body.review != null
      && !body.review.content.endsWith("<!-- remit -->") && body.sender.login.lowerAscii() != options.account.lowerAscii()
    title: *pull_title
    select: >-
      {"owner": body.repository.owner.login, "repo": body.repository.name, "number": body.pull_request.number,
       "verdict": body.review.type, "review": body.review.content, "sender": body.sender.login,
       "url": body.pull_request.html_url}
