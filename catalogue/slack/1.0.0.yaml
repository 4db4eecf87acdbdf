# The system's `url` is the Web API's address, which ends in /api.
# The secret `token` is the app's bot token, and the secret `webhook` is its signing secret.
title: Slack
description: >-
  Channels, threads and direct messages in Slack. Channels and people are named by id, and a message by its channel
  and `ts`. You can read only the channels that you are in. To notify somebody, use `mention`.
auth: {type: header, name: Authorization, value: "Bearer {token}"}
failed_when: type(body) != map || !has(body.ok) || body.ok != true
probe: whoami
actions:
  whoami:
    description: The account that you act as.
    path: /auth.test
    select: '{"user": body.user, "user_id": body.user_id, "team": body.team}'
  list_channels:
    description: List channels. A page may be short, so go on while there is a `next_cursor`.
    path: /conversations.list?exclude_archived=true
    params:
      kind: {enum: [public_channel, private_channel], default: public_channel, as: types}
      cursor: &cursor {type: string, description: "`next_cursor` from the page before."}
      limit: {type: integer, minimum: 1, maximum: 200, default: 100}
    select: >-
      {"channels": body.channels.map(c, {"id": c.id, "name": c.name, "is_member": has(c.is_member) && c.is_member}),
       "next_cursor": has(body.response_metadata) && has(body.response_metadata.next_cursor)
         ? body.response_metadata.next_cursor : ""}
  join_channel:
    description: Join a public channel.
    method: POST
    path: /conversations.join
    headers: &json {Content-Type: application/json; charset=utf-8}
    params:
      channel: &channel {type: string, pattern: "^[CDG][A-Z0-9]+$", description: A channel's id.}
    required: [channel]
    select: '{"channel": body.channel.id}'
  read_channel:
    description: Read a channel's messages, newest first, without the replies in threads.
    path: /conversations.history
    params:
      channel: *channel
      oldest: {type: string, description: Only messages after this `ts` or Unix time.}
      cursor: *cursor
      limit: &limit {type: integer, minimum: 1, maximum: 200, default: 30}
    required: [channel]
    select: &messages >-
      {"messages": body.messages.map(m, {"ts": m.ts, "user": has(m.user) ? m.user : null, "bot": has(m.bot_id),
         "text": has(m.text) ? m.text : "", "replies": has(m.reply_count) ? m.reply_count : 0}),
       "next_cursor": has(body.response_metadata) && has(body.response_metadata.next_cursor)
         ? body.response_metadata.next_cursor : ""}
  read_thread:
    description: Read a message and its replies, oldest first.
    path: /conversations.replies
    params:
      channel: *channel
      thread_ts:
        <<: &thread {type: string, pattern: '^[0-9]+\.[0-9]+$', description: The `ts` of the thread's first message.}
        as: ts
      cursor: *cursor
      limit: *limit
    required: [channel, thread_ts]
    select: *messages
  # Text is escaped, so it can neither call a whole channel nor disguise a link. Slack is asked to fetch no previews.
  post_message:
    description: Post a new message. To answer one, use reply.
    method: POST
    path: /chat.postMessage
    headers: *json
    params:
      channel: {type: string, minLength: 1, description: "A channel's id or #name, or a person's id for a direct message."}
      text: &text {type: string, minLength: 1, description: "Plain text with *bold*, _italic_, `code` and bare URLs."}
      mention: &mention
        type: array
        default: []
        items: &user {type: string, pattern: "^[UW][A-Z0-9]+$", description: A person's id.}
        description: People to notify.
    required: [channel, text]
    body: >-
      {"channel": params.channel, "unfurl_links": false, "unfurl_media": false,
       "text": params.mention.map(id, "<@" + id + "> ").join("")
         + params.text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")}
    select: &posted '{"channel": body.channel, "ts": body.ts}'
  reply:
    description: Answer in a message's thread.
    method: POST
    path: /chat.postMessage
    headers: *json
    params: {channel: *channel, thread_ts: *thread, text: *text, mention: *mention}
    required: [channel, thread_ts, text]
    body: >-
      {"channel": params.channel, "thread_ts": params.thread_ts, "unfurl_links": false, "unfurl_media": false,
       "text": params.mention.map(id, "<@" + id + "> ").join("")
         + params.text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")}
    select: *posted
  update_message:
    description: Replace the text of a message that you posted.
    method: POST
    path: /chat.update
    headers: *json
    params:
      channel: *channel
      ts: &ts {<<: *thread, description: The message's `ts`.}
      text: *text
    required: [channel, ts, text]
    body: >-
      {"channel": params.channel, "ts": params.ts,
       "text": params.text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")}
    select: *posted
  add_reaction:
    description: React to a message with an emoji.
    method: POST
    path: /reactions.add
    headers: *json
    params:
      channel: *channel
      ts: {<<: *ts, as: timestamp}
      emoji: {type: string, as: name, description: "Its name without colons, like eyes."}
    required: [channel, ts, emoji]
  get_link:
    description: Get the web address of a message.
    path: /chat.getPermalink
    params: {channel: *channel, ts: {<<: *ts, as: message_ts}}
    required: [channel, ts]
    select: body.permalink
  get_user:
    description: Find out who a person is.
    path: /users.info
    params: {user: *user}
    required: [user]
    select: &person >-
      {"id": body.user.id, "name": has(body.user.real_name) ? body.user.real_name : body.user.name,
       "bot": has(body.user.is_bot) && body.user.is_bot, "timezone": has(body.user.tz) ? body.user.tz : null}
  find_user:
    description: Find a person by email address.
    path: /users.lookupByEmail
    params: {email: {type: string}}
    required: [email]
    select: *person
webhook: {signature: slack}
# Whatever an app posts carries a bot_id, so neither this app nor another can start a loop.
events:
  mentioned:
    description: A person mentioned the app (Slack's app_mention).
    when: has(body.event) && body.event.type == "app_mention" && !has(body.event.bot_id)
    id: body.event_id
    title: '"Mentioned in " + body.event.channel'
    select: &message >-
      {"channel": body.event.channel, "user": has(body.event.user) ? body.event.user : null, "ts": body.event.ts,
       "thread_ts": has(body.event.thread_ts) ? body.event.thread_ts : body.event.ts,
       "text": has(body.event.text) ? body.event.text : ""}
  direct_message:
    description: A person wrote to the app (Slack's message.im).
    when: >-
      has(body.event) && body.event.type == "message" && !has(body.event.bot_id)
      && (!has(body.event.subtype) || body.event.subtype in ["file_share", "thread_broadcast"])
      && body.event.channel_type == "im"
    id: body.event_id
    title: '"Direct message from " + body.event.user'
    select: *message
  message_posted:
    description: A person wrote in a channel that the app is in (Slack's message.channels and message.groups).
    when: >-
      has(body.event) && body.event.type == "message" && !has(body.event.bot_id)
      && (!has(body.event.subtype) || body.event.subtype in ["file_share", "thread_broadcast"])
      && body.event.channel_type in ["channel", "group"]
    id: body.event_id
    title: '"Message in " + body.event.channel'
    select: *message
