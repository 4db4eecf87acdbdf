description: Reads tickets and changes nothing.
allow:
  - helpdesk.get_ticket
  - helpdesk.list_*
