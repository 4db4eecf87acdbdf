# The system's `url` is Zammad's address as a browser shows it.
# The secret `token` is an agent's access token with the permission ticket.agent.
title: Zammad
description: >-
  Support tickets in Zammad. Actions take a ticket's `id`, which is not the `number` that customers quote; find one
  with search_tickets. A note stays within the team, and a reply goes to the customer.
auth: {type: header, name: Authorization, value: "Token token={token}"}
probe: whoami
actions:
  whoami:
    description: The account that you act as.
    path: /api/v1/users/me
    select: '{"id": body.id, "login": body.login}'
  search_tickets:
    description: Search tickets, the most recently changed first.
    path: /api/v1/tickets/search?expand=true&sort_by=updated_at&order_by=desc
    params:
      query: {type: string, minLength: 1, description: "Words, a number, or fields like `state.name:(new OR open)`."}
      page: &page {type: integer, minimum: 1, default: 1}
      limit: &limit {type: integer, minimum: 1, maximum: 100, default: 20, as: per_page, description: Results on a page.}
    required: [query]
    select: >-
      body.map(t, {"id": t.id, "number": t.number, "title": t.title, "state": t.state, "priority": t.priority,
        "group": t.group, "customer": has(t.customer) ? t.customer : null, "updated_at": t.updated_at})
  get_ticket:
    description: Read a ticket's fields. Its messages come from list_articles.
    path: /api/v1/tickets/{id}?expand=true
    params: &ticket
      id: &id {type: integer, minimum: 1, description: The ticket's id.}
    select: >-
      {"id": body.id, "number": body.number, "title": body.title, "state": body.state, "priority": body.priority,
       "group": body.group, "owner": has(body.owner) ? body.owner : null, "customer_id": body.customer_id,
       "customer": has(body.customer) ? body.customer : null,
       "organization": has(body.organization) ? body.organization : null, "pending_time": body.pending_time,
       "escalation_at": body.escalation_at, "created_at": body.created_at, "updated_at": body.updated_at}
  list_articles:
    description: Read a ticket's messages and notes, oldest first.
    path: /api/v1/ticket_articles/by_ticket/{id}
    params: *ticket
    max_result: 300kB
    select: >-
      body.map(a, {"id": a.id, "type": a.type, "sender": a.sender, "from": a.from, "to": a.to, "internal": a.internal,
        "body": a.body, "created_at": a.created_at,
        "attachments": has(a.attachments) && a.attachments != null ? a.attachments.map(f, f.filename) : []})
  create_ticket:
    description: Open a ticket for a customer whom Zammad knows. The text becomes an internal note.
    method: POST
    path: /api/v1/tickets?expand=true
    params:
      title: &title {type: string, minLength: 1}
      group: &group {type: string, description: A group's name.}
      customer: {type: string, description: The customer's email address.}
      body: &text {type: string, minLength: 1, description: Plain text.}
    required: [title, group, customer, body]
    body: >-
      {"title": params.title, "group": params.group, "customer": params.customer,
       "article": {"body": params.body, "content_type": "text/plain", "type": "note", "sender": "Agent", "internal": true}}
    select: &brief '{"id": body.id, "number": body.number, "state": body.state}'
  update_ticket:
    description: Change a ticket's title, group, priority or owner. What you leave out stays.
    method: PUT
    path: /api/v1/tickets/{id}?expand=true
    params:
      id: *id
      title: *title
      group: *group
      priority: {type: string, description: "A priority's name, usually `1 low`, `2 normal` or `3 high`."}
      owner_id: {type: integer, minimum: 1, description: "An agent's id from search_users, or 1 for nobody."}
    select: *brief
  close_ticket:
    description: Close a ticket.
    method: PUT
    path: /api/v1/tickets/{id}?expand=true
    params: *ticket
    body: '{"state": "closed"}'
    select: *brief
  reopen_ticket:
    description: Set a closed or pending ticket to open.
    method: PUT
    path: /api/v1/tickets/{id}?expand=true
    params: *ticket
    body: '{"state": "open"}'
    select: *brief
  set_reminder:
    description: Put a ticket aside until a time. It does not close.
    method: PUT
    path: /api/v1/tickets/{id}?expand=true
    params:
      id: *id
      until: {type: string, description: "Like 2027-01-31T08:00:00Z."}
    required: [until]
    body: '{"state": "pending reminder", "pending_time": params.until}'
    select: *brief
  add_note:
    description: Add an internal note, which the customer does not see.
    method: POST
    path: /api/v1/ticket_articles
    params: {id: *id, body: *text}
    required: [id, body]
    body: >-
      {"ticket_id": params.id, "body": params.body, "content_type": "text/plain", "type": "note", "sender": "Agent",
       "internal": true}
    select: &article '{"article_id": body.id}'
  reply:
    description: Send an email from the ticket. It cannot be taken back.
    method: POST
    path: /api/v1/ticket_articles
    params:
      id: *id
      # One bare address, so that a condition on its domain sees every recipient.
      to: {type: string, pattern: '^[^@\s,;<>"()]+@[A-Za-z0-9.-]+$', description: "One address, usually the customer's."}
      body: *text
    required: [id, to, body]
    body: >-
      {"ticket_id": params.id, "to": params.to, "body": params.body, "content_type": "text/plain", "type": "email",
       "sender": "Agent", "internal": false}
    select: *article
  list_tags:
    description: List a ticket's tags.
    path: /api/v1/tags?object=Ticket&o_id={id}
    params: *ticket
    select: body.tags
  add_tag:
    description: Tag a ticket.
    method: POST
    path: /api/v1/tags/add
    params: &tagging {id: *id, tag: {type: string, minLength: 1}}
    required: [id, tag]
    body: &tag '{"object": "Ticket", "o_id": params.id, "item": params.tag}'
  remove_tag:
    description: Take a tag off a ticket.
    method: DELETE
    path: /api/v1/tags/remove
    params: *tagging
    required: [id, tag]
    body: *tag
  search_users:
    description: Find customers and agents.
    path: /api/v1/users/search?expand=true
    params:
      query: {type: string, minLength: 1, description: Part of a name or email address.}
      page: *page
      limit: *limit
    required: [query]
    select: >-
      body.map(u, {"id": u.id, "firstname": u.firstname, "lastname": u.lastname, "email": u.email,
        "organization": has(u.organization) ? u.organization : null})
  get_user:
    description: Read a customer's or agent's details.
    path: /api/v1/users/{user_id}?expand=true
    params:
      user_id: {type: integer, minimum: 1}
    select: >-
      {"id": body.id, "firstname": body.firstname, "lastname": body.lastname, "email": body.email, "phone": body.phone,
       "organization": has(body.organization) ? body.organization : null, "vip": body.vip, "note": body.note}
# In Zammad, add a webhook with the default payload, and a trigger that calls it when a ticket is created or updated.
webhook: {signature: zammad}
events:
  # Every action above writes as an agent, so none of them can set this off.
  customer_wrote:
    description: A customer opened a ticket or added to one.
    when: has(body.article) && body.article != null && has(body.article.sender) && body.article.sender == "Customer"
    id: '"article-" + string(body.article.id)'
    title: '"#" + body.ticket.number + ": " + body.ticket.title'
    select: >-
      {"id": body.ticket.id, "number": body.ticket.number, "title": body.ticket.title, "state": body.ticket.state,
       "group": body.ticket.group.name, "from": has(body.article.from) ? body.article.from : null,
       "body": body.article.body}
