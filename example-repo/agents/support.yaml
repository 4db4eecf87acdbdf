title: Support
owner: ben
instructions: |
  Answer customers' tickets. Read the whole ticket before you reply.
  Refund only what the ticket shows was paid, and close a ticket once it is settled.
roles: [ticket-reader]
allow:
  - helpdesk.reply
  - helpdesk.close_ticket
  - helpdesk.refund
ask:
  - action: helpdesk.refund
    when: params.amount > 50
    reason: Large refunds need a second look.
limits:
  calls_per_minute: 600
wake_on: [helpdesk.customer_replied]
