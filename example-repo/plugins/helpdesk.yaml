title: Helpdesk
description: Customers' tickets. Read one, reply to it, refund it or close it.
auth: {type: header, name: Authorization, value: "Bearer {token}"}
probe: whoami

actions:
  whoami:
    description: The account that Remit uses here.
    path: /me
  list_tickets:
    description: List tickets, newest first.
    path: /tickets
    params:
      status: {enum: [open, closed], default: open}
  get_ticket:
    description: One ticket with its messages.
    path: /tickets/{id}
    params:
      id: {type: integer}
  reply:
    description: Send the customer a message.
    method: POST
    path: /tickets/{id}/replies
    params:
      id: {type: integer}
      text: {type: string, minLength: 1}
    required: [text]
  refund:
    description: Pay money back on a ticket.
    method: POST
    path: /tickets/{id}/refund
    params:
      id: {type: integer}
      amount: {type: number, exclusiveMinimum: 0}
      notify: {type: boolean, default: true}
    required: [amount]
  close_ticket:
    description: Close a ticket.
    method: POST
    path: /tickets/{id}/close
    params:
      id: {type: integer}
  delete_ticket:
    description: Delete a ticket for good.
    method: DELETE
    path: /tickets/{id}
    params:
      id: {type: integer}

webhook: {signature: github}
events:
  customer_replied:
    when: body.type == "reply" && body.author != "remit"
    title: body.ticket.title
