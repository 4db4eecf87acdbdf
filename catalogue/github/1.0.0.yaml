# The system's `url` is the REST API's address; for Enterprise Server it ends in /api/v3.
# The secret `token` is a personal access token that may write issues, pull requests and contents.
title: GitHub
description: >-
  Issues, pull requests and files on GitHub. Pull requests share their numbers with issues, so listing, comments, labels
  and closing work on both. To change code: get_branch, create_branch, write_file, create_pull.
auth: {type: header, name: Authorization, value: "Bearer {token}"}
headers: {Accept: application/vnd.github+json, X-GitHub-Api-Version: "2022-11-28"}
probe: whoami
options:
  account:
    description: The login that the token belongs to. Nothing that it does wakes an agent.
    default: ""
actions:
  whoami:
    description: The account that you act as.
    path: /user
    select: '{"login": body.login, "name": body.name}'
  search_issues:
    description: Search issues and pull requests across repositories.
    path: /search/issues
    params:
      query: {type: string, as: q, description: "Like `repo:acme/shop is:issue is:open crash`. Say is:issue or is:pr."}
      page: &page {type: integer, minimum: 1, default: 1}
      limit: &limit {type: integer, minimum: 1, maximum: 100, default: 20, as: per_page, description: Results on a page.}
    required: [query]
    select: >-
      {"total": body.total_count, "items": body.items.map(i, {"number": i.number, "title": i.title, "state": i.state,
        "url": i.html_url, "updated_at": i.updated_at})}
  list_issues:
    description: List a repository's issues and pull requests, newest first, without their text.
    path: /repos/{owner}/{repo}/issues
    params:
      <<: &repo
        owner: {type: string, description: The user or organisation.}
        repo: {type: string}
      state: {enum: [open, closed, all], default: open}
      labels: {type: array, items: {type: string}, style: comma, description: Label names.}
      assignee: {type: string, description: "A login, or `none`."}
      page: *page
      limit: *limit
    select: >-
      body.map(i, {"number": i.number, "title": i.title, "state": i.state, "is_pull": has(i.pull_request),
        "author": i.user == null ? null : i.user.login, "labels": i.labels.map(l, type(l) == map ? l.name : l),
        "comments": i.comments, "updated_at": i.updated_at})
  get_issue:
    description: Read an issue. Its comments come from list_comments.
    path: /repos/{owner}/{repo}/issues/{number}
    params: &numbered
      <<: *repo
      number: {type: integer, minimum: 1}
    select: >-
      {"number": body.number, "title": body.title, "body": has(body.body) ? body.body : null, "state": body.state,
       "author": body.user == null ? null : body.user.login, "labels": body.labels.map(l, type(l) == map ? l.name : l),
       "assignees": has(body.assignees) && body.assignees != null ? body.assignees.map(a, a.login) : [],
       "comments": body.comments, "created_at": body.created_at, "url": body.html_url}
  # Text ends in an invisible mark, by which the events below know what Remit wrote.
  create_issue:
    description: Open an issue. Search first, so as not to repeat one.
    method: POST
    path: /repos/{owner}/{repo}/issues
    params:
      <<: *repo
      title: &title {type: string, minLength: 1}
      body: &description {type: string, default: "", description: Markdown.}
    required: [title]
    body: '{"title": params.title, "body": params.body + "\n\n<!-- remit -->"}'
    select: &brief '{"number": body.number, "state": body.state, "url": body.html_url}'
  update_issue:
    description: Change the title, text, labels or assignees of an issue or pull request. What you leave out stays.
    method: PATCH
    path: /repos/{owner}/{repo}/issues/{number}
    params:
      <<: *numbered
      title: *title
      body: {type: string, description: Markdown. It replaces the whole text.}
      labels: {type: array, items: {type: string}, description: Label names. They replace the present ones.}
      assignees: {type: array, items: {type: string}, description: Logins. They replace the present ones.}
    select: *brief
  close_issue:
    description: Close an issue, or a pull request without merging it.
    method: PATCH
    path: /repos/{owner}/{repo}/issues/{number}
    params:
      <<: *numbered
      reason: {enum: [completed, not_planned], default: completed}
    body: '{"state": "closed", "state_reason": params.reason}'
    select: *brief
  list_comments:
    description: Read the comments on an issue or pull request, oldest first.
    path: /repos/{owner}/{repo}/{kind}/{number}/comments
    params:
      <<: *numbered
      kind:
        enum: [issues, pulls]
        default: issues
        description: "`issues` gives the conversation, of a pull request too; `pulls` gives reviews' remarks on lines."
      since: {type: string, description: "Only those changed since this time, like 2027-01-31T08:00:00Z."}
      page: *page
      limit: {<<: *limit, default: 50}
    select: >-
      body.map(c, has(c.path)
        ? {"id": c.id, "author": c.user == null ? null : c.user.login, "body": c.body, "created_at": c.created_at,
           "path": c.path, "line": has(c.line) ? c.line : null}
        : {"id": c.id, "author": c.user == null ? null : c.user.login, "body": has(c.body) ? c.body : null,
           "created_at": c.created_at})
  add_comment:
    description: Comment on an issue or pull request.
    method: POST
    path: /repos/{owner}/{repo}/issues/{number}/comments
    params:
      <<: *numbered
      body: &text {type: string, minLength: 1, description: Markdown.}
    required: [body]
    body: '{"body": params.body + "\n\n<!-- remit -->"}'
    select: '{"id": body.id, "url": body.html_url}'
  get_pull:
    description: Read a pull request. Its `sha` is what get_checks, review_pull and merge_pull need.
    path: /repos/{owner}/{repo}/pulls/{number}
    params: *numbered
    select: >-
      {"number": body.number, "title": body.title, "body": body.body, "state": body.state,
       "author": body.user == null ? null : body.user.login, "draft": has(body.draft) && body.draft,
       "head": body.head.ref, "sha": body.head.sha, "base": body.base.ref,
       "mergeable": body.mergeable, "merged": body.merged, "url": body.html_url}
  get_pull_diff:
    description: Read a pull request's changes as a unified diff.
    path: /repos/{owner}/{repo}/pulls/{number}
    headers: {Accept: application/vnd.github.diff}
    params: *numbered
  create_pull:
    description: Open a pull request.
    method: POST
    path: /repos/{owner}/{repo}/pulls
    params:
      <<: *repo
      title: *title
      body: *description
      head: {type: string, description: The branch with the changes.}
      base: {type: string, description: The branch to merge into.}
      draft: {type: boolean, default: false}
    required: [title, head, base]
    body: >-
      {"title": params.title, "body": params.body + "\n\n<!-- remit -->", "head": params.head, "base": params.base,
       "draft": params.draft}
    select: *brief
  # An approval can set off an automatic merge, so it is not among the verdicts.
  review_pull:
    description: Review a pull request, with remarks on single lines if you like. Approving is left to people.
    method: POST
    path: /repos/{owner}/{repo}/pulls/{number}/reviews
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
            line: {type: integer, minimum: 1, description: "In the new version of the file, and within the diff."}
            body: {type: string, minLength: 1}
          required: [path, line, body]
          additionalProperties: false
    required: [sha, body]
    body: >-
      {"commit_id": params.sha, "event": params.verdict, "body": params.body + "\n\n<!-- remit -->",
       "comments": params.comments.map(c, {"path": c.path, "line": c.line, "side": "RIGHT", "body": c.body})}
    select: '{"id": body.id, "state": body.state, "url": body.html_url}'
  merge_pull:
    description: Merge a pull request, unless its head has moved from `sha`. Issues that it says it fixes are closed.
    method: PUT
    path: /repos/{owner}/{repo}/pulls/{number}/merge
    params:
      <<: *numbered
      sha: *sha
      method: {enum: [merge, squash, rebase], default: merge, as: merge_method}
    required: [sha]
    select: '{"merged": body.merged, "sha": body.sha}'
  get_checks:
    description: See whether a commit's check runs, such as those of GitHub Actions, have passed.
    path: /repos/{owner}/{repo}/commits/{sha}/check-runs
    params: {<<: *repo, sha: *sha, page: *page, limit: {<<: *limit, default: 100}}
    select: >-
      {"total": body.total_count, "checks": body.check_runs.map(c, {"name": c.name, "status": c.status,
        "conclusion": c.conclusion, "title": c.output.title, "url": c.html_url})}
  list_files:
    description: List the top folder, or every file.
    path: /repos/{owner}/{repo}/git/trees/{ref}
    params:
      <<: *repo
      ref: {type: string, default: HEAD, description: "A branch, tag or commit. HEAD is the default branch."}
      # GitHub takes any value at all for yes.
      recursive: {const: true, description: Leave it out for the top folder alone.}
    select: '{"truncated": body.truncated, "paths": body.tree.map(e, e.type == "tree" ? e.path + "/" : e.path)}'
  read_file:
    description: Read a text file, or list a folder.
    path: /repos/{owner}/{repo}/contents/{+path}
    params:
      <<: *repo
      path: {type: string, description: Like src/main.py.}
      ref: {type: string, description: "A branch, tag or commit; by default the default branch."}
    select: >-
      type(body) == list ? body.map(e, {"path": e.path, "type": e.type, "size": e.size})
      : [has(body.content) ? body.content.replace("\n", "") : ""].map(content,
          has(body.encoding) && body.encoding == "base64"
          && base64.encode(bytes(string(base64.decode(content)))) == content
          ? {"path": body.path, "sha": body.sha, "text": string(base64.decode(content))}
          : {"path": body.path, "sha": body.sha, "size": body.size, "note": "This is not UTF-8 text, or is too large."})[0]
  get_branch:
    description: Find the commit that a branch is at.
    path: /repos/{owner}/{repo}/git/ref/heads/{+branch}
    params:
      <<: *repo
      branch: {type: string}
    select: &head '{"ref": body.ref, "sha": body.object.sha}'
  create_branch:
    description: Start a branch to work on.
    method: POST
    path: /repos/{owner}/{repo}/git/refs
    params:
      <<: *repo
      branch: &branch {type: string, pattern: "^agent/[A-Za-z0-9._/-]+$", description: Its name starts with agent/.}
      sha: {<<: *sha, description: "Where it starts, from get_branch."}
    required: [branch, sha]
    body: '{"ref": "refs/heads/" + params.branch, "sha": params.sha}'
    select: *head
  # A commit to another branch, or a new workflow, could do what merge_pull and close_issue do.
  write_file:
    description: Commit one text file to a branch from create_branch.
    method: PUT
    path: /repos/{owner}/{repo}/contents/{+path}
    params:
      <<: *repo
      branch: *branch
      path: {type: string, not: {pattern: '(^|[/\\])\.github[/\\]'}, description: Not under .github.}
      text: {type: string, description: The whole new content.}
      message: {type: string, minLength: 1, description: The commit message.}
      sha: {type: string, description: "To replace a file: its `sha` from read_file. Leave it out for a new file."}
    required: [branch, text, message]
    body: >-
      has(params.sha)
      ? {"branch": params.branch, "message": params.message, "content": base64.encode(bytes(params.text)),
         "sha": params.sha}
      : {"branch": params.branch, "message": params.message, "content": base64.encode(bytes(params.text))}
    select: '{"commit": body.commit.sha, "sha": body.content == null ? null : body.content.sha}'
# The header that names the kind of event is not signed, so each condition goes by the body.
webhook: {signature: github}
events:
  issue_opened:
    description: Somebody opened an issue.
    when: >-
      has(body.action) && body.action == "opened" && has(body.issue)
      && (body.issue.body == null || !body.issue.body.endsWith("<!-- remit -->"))
      && body.sender.login.lowerAscii() != options.account.lowerAscii()
    id: '"issue-" + string(body.issue.id)'
    title: &issue_title 'body.repository.full_name + "#" + string(body.issue.number) + ": " + body.issue.title'
    select: >-
      {"owner": body.repository.owner.login, "repo": body.repository.name, "number": body.issue.number,
       "title": body.issue.title, "body": body.issue.body, "sender": body.sender.login,
       "association": body.issue.author_association, "url": body.issue.html_url}
  comment_added:
    description: Somebody commented on an issue or pull request.
    when: >-
      has(body.action) && body.action == "created" && has(body.comment) && has(body.issue)
      && !body.comment.body.endsWith("<!-- remit -->") && body.sender.login.lowerAscii() != options.account.lowerAscii()
    id: '"comment-" + string(body.comment.id)'
    title: *issue_title
    select: >-
      {"owner": body.repository.owner.login, "repo": body.repository.name, "number": body.issue.number,
       "title": body.issue.title, "is_pull": has(body.issue.pull_request), "comment": body.comment.body,
       "sender": body.sender.login, "association": body.comment.author_association, "url": body.comment.html_url}
  pull_opened:
    description: Somebody opened a pull request.
    when: >-
      has(body.action) && body.action == "opened" && has(body.pull_request)
      && (body.pull_request.body == null || !body.pull_request.body.endsWith("<!-- remit -->"))
      && body.sender.login.lowerAscii() != options.account.lowerAscii()
    id: '"pull-" + string(body.pull_request.id)'
    title: &pull_title >-
      body.repository.full_name + "#" + string(body.pull_request.number) + ": " + body.pull_request.title
    select: >-
      {"owner": body.repository.owner.login, "repo": body.repository.name, "number": body.pull_request.number,
       "title": body.pull_request.title, "body": body.pull_request.body, "sha": body.pull_request.head.sha,
       "sender": body.sender.login, "association": body.pull_request.author_association,
       "url": body.pull_request.html_url}
  pull_reviewed:
    description: Somebody reviewed a pull request.
    when: >-
      has(body.action) && body.action == "submitted" && has(body.review)
      && (body.review.body == null || !body.review.body.endsWith("<!-- remit -->"))
      && body.sender.login.lowerAscii() != options.account.lowerAscii()
    id: '"review-" + string(body.review.id)'
    title: *pull_title
    select: >-
      {"owner": body.repository.owner.login, "repo": body.repository.name, "number": body.pull_request.number,
       "verdict": body.review.state, "review": body.review.body, "sender": body.sender.login,
       "association": body.review.author_association, "url": body.review.html_url}
