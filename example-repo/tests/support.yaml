# `remit validate` runs these. Parameters that no condition reads can be left out.
- {agent: support, action: helpdesk.get_ticket, expect: allow}
- {agent: support, action: helpdesk.refund, params: {amount: 50}, expect: allow}
- {agent: support, action: helpdesk.refund, params: {amount: 50.5}, expect: ask}
- {agent: support, action: helpdesk.delete_ticket, expect: deny}
