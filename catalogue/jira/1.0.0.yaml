# The system's `url` is the Jira Cloud site's address as a browser shows it.
# The secrets `email` and `token` are an account's email address and its API token.
# Version 2 of the REST API takes and gives text, where version 3 wants a document tree.
title: Jira Cloud
description: >-
  Issues in Jira Cloud. Text is Jira's wiki markup, not Markdown. People are named by account id, from search_users.
  An issue's status changes only by transition_issue.
auth: {type: basic, username: "{email}", password: "{token}"}
headers: {Accept: application/json}
probe: whoami
options:
  account:
    description: It is the display name or account id that the token belongs to, whose own comments wake no agent.
actions:
  whoami:
    description: The account that you act as.
    path: /rest/api/2/myself
    select: '{"account_id": body.accountId, "name": body.displayName}'
  list_projects:
    description: Find projects.
    path: /rest/api/2/project/search
    params:
      query: {type: string, description: Part of the key or name.}
      start: &start {type: integer, minimum: 0, default: 0, as: startAt, description: How many results to skip.}
      limit: &limit {type: integer, minimum: 1, maximum: 100, default: 20, as: maxResults}
    select: '{"total": body.total, "projects": body.values.map(p, {"key": p.key, "name": p.name})}'
  get_project:
    description: Read a project, with the types of issue that it has.
    path: /rest/api/2/project/{project}
    params:
      # Keys and never numeric ids, which would get past a condition on the project.
      project: &project {type: string, pattern: "^[A-Z][A-Z0-9_]*$", description: "Its key, like SHOP."}
    select: '{"key": body.key, "name": body.name, "issue_types": body.issueTypes.map(t, t.name)}'
  search_issues:
    description: Search issues with JQL.
    path: /rest/api/2/search/jql?fields=summary,status,assignee,updated
    params:
      jql: {type: string, description: "Like `project = SHOP AND statusCategory != Done ORDER BY updated DESC`."}
      cursor: {type: string, as: nextPageToken, description: "`next_cursor` from the page before."}
      limit: *limit
    required: [jql]
    select: >-
      {"next_cursor": has(body.nextPageToken) ? body.nextPageToken : null,
       "issues": body.issues.map(i, {"key": i.key, "summary": i.fields.summary, "status": i.fields.status.name,
         "assignee": has(i.fields.assignee) && i.fields.assignee != null ? i.fields.assignee.displayName : null,
         "updated": i.fields.updated})}
  get_issue:
    description: Read an issue. Its comments come from list_comments.
    path: /rest/api/2/issue/{key}?fields=summary,description,status,issuetype,priority,assignee,reporter,labels,created
    params: &issue
      key: &key {type: string, pattern: "^[A-Z][A-Z0-9_]*-[0-9]+$", description: Like SHOP-12.}
    select: >-
      [body.fields].map(f, {"key": body.key, "summary": f.summary, "status": f.status.name, "type": f.issuetype.name,
        "description": has(f.description) ? f.description : null, "labels": has(f.labels) ? f.labels : [],
        "priority": has(f.priority) && f.priority != null ? f.priority.name : null,
        "assignee": has(f.assignee) && f.assignee != null ? f.assignee.displayName : null,
        "reporter": has(f.reporter) && f.reporter != null ? f.reporter.displayName : null, "created": f.created})[0]
  create_issue:
    description: Create an issue. Search first, so as not to repeat one.
    method: POST
    path: /rest/api/2/issue
    params:
      project: *project
      type: {type: string, default: Task, description: A type's name from get_project.}
      summary: &summary {type: string, minLength: 1, maxLength: 255}
      description: &text {type: string, minLength: 1, description: Wiki markup.}
    required: [project, summary, description]
    body: >-
      {"fields": {"project": {"key": params.project}, "issuetype": {"name": params.type}, "summary": params.summary,
        "description": params.description}}
    select: '{"key": body.key}'
  update_issue:
    description: Replace an issue's summary, its description or both.
    method: PUT
    path: /rest/api/2/issue/{key}
    params: {key: *key, summary: *summary, description: *text}
    body: >-
      {"fields": !has(params.summary) ? (has(params.description) ? {"description": params.description} : {})
        : has(params.description) ? {"summary": params.summary, "description": params.description}
        : {"summary": params.summary}}
  set_priority:
    description: Set an issue's priority.
    method: PUT
    path: /rest/api/2/issue/{key}
    params:
      key: *key
      priority: {type: string, description: "A priority's name, like High."}
    required: [priority]
    body: '{"fields": {"priority": {"name": params.priority}}}'
  change_labels:
    description: Add labels to an issue, or remove some.
    method: PUT
    path: /rest/api/2/issue/{key}
    params:
      key: *key
      add: &labels {type: array, default: [], items: {type: string, pattern: '^\S+$'}}
      remove: *labels
    body: '{"update": {"labels": params.add.map(l, {"add": l}) + params.remove.map(l, {"remove": l})}}'
  assign_issue:
    description: Assign an issue.
    method: PUT
    path: /rest/api/2/issue/{key}/assignee
    params:
      key: *key
      account_id: {type: [string, "null"], as: accountId, description: "From search_users, or null for nobody."}
    required: [account_id]
  list_transitions:
    description: List the ways in which an issue's status can change now.
    path: /rest/api/2/issue/{key}/transitions
    params: *issue
    select: 'body.transitions.map(t, {"id": t.id, "name": t.name, "to": t.to.name})'
  # Each workflow has its own ids, so closing cannot be told from other transitions here.
  transition_issue:
    description: Change an issue's status. This is also how an issue is closed.
    method: POST
    path: /rest/api/2/issue/{key}/transitions
    params:
      key: *key
      transition: {type: string, pattern: "^[1-9][0-9]*$", description: An id from list_transitions.}
    required: [transition]
    body: '{"transition": {"id": params.transition}}'
  list_comments:
    description: Read an issue's comments, newest first.
    path: /rest/api/2/issue/{key}/comment?orderBy=-created
    params: {key: *key, start: *start, limit: *limit}
    select: >-
      {"total": body.total, "comments": body.comments.map(c, {"id": c.id, "body": c.body, "created": c.created,
        "author": has(c.author) && c.author != null ? c.author.displayName : null})}
  add_comment:
    description: Comment on an issue. In a service project, the customer can read it.
    method: POST
    path: /rest/api/2/issue/{key}/comment
    params: {key: *key, body: *text}
    required: [body]
    select: '{"id": body.id}'
  link_issues:
    description: Link two issues, so that `key` blocks, duplicates or relates to `other`.
    method: POST
    path: /rest/api/2/issueLink
    params:
      key: *key
      other: *key
      type: {type: string, default: Relates, description: "A link type's name, like Blocks or Duplicate."}
    required: [key, other]
    body: '{"type": {"name": params.type}, "inwardIssue": {"key": params.key}, "outwardIssue": {"key": params.other}}'
  search_users:
    description: Find people.
    path: /rest/api/2/user/search
    params:
      query: {type: string, minLength: 1, description: The start of a name or email address.}
      start: *start
      limit: *limit
    required: [query]
    select: 'body.map(u, {"account_id": u.accountId, "name": u.displayName, "active": u.active})'
webhook: {signature: hmac-sha256, header: X-Hub-Signature}
events:
  issue_created:
    description: Somebody created an issue.
    when: >-
      has(body.webhookEvent) && body.webhookEvent == "jira:issue_created"
      && !(has(body.user) && body.user != null && options.account in [body.user.accountId, body.user.displayName])
    id: '"issue-" + string(body.issue.id)'
    title: &title 'body.issue.key + ": " + body.issue.fields.summary'
    select: >-
      {"key": body.issue.key, "summary": body.issue.fields.summary,
       "description": has(body.issue.fields.description) ? body.issue.fields.description : null,
       "sender": has(body.user) && body.user != null ? body.user.displayName : null}
  comment_added:
    description: Somebody commented on an issue.
    when: >-
      has(body.webhookEvent) && body.webhookEvent == "comment_created"
      && !(has(body.comment.author) && options.account in [body.comment.author.accountId, body.comment.author.displayName])
    id: '"comment-" + string(body.comment.id)'
    title: *title
    select: >-
      {"key": body.issue.key, "summary": body.issue.fields.summary, "comment": body.comment.body,
       "sender": has(body.comment.author) ? body.comment.author.displayName : null}
