version: 1

# admin: everything. approver: decides for all agents. member: for the agents they own. auditor: reads.
operators:
  ada: admin
  ben: member
  cy: auditor

# Guard rails bind every agent. They tighten, and never grant.
ask:
  - action: "*"
    when: action.method == "DELETE"
    reason: Deleting cannot be undone.
deny: []

approvals:
  expire_after: 24h
