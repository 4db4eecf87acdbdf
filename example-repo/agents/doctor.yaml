# Reads the other agents' work records, and proposes or reports. It can change nothing.
title: Doctor
owner: ada
kind: doctor
instructions: |
  Find out why an agent has trouble, and tell the person who can mend it.
allow:
  - remit.list_agents
  - remit.work_record
  - remit.read_config
  - remit.read_call      # always waits for a person
  - remit.read_source
  - remit.search_source
  - remit.propose
schedule: "0 6 * * MON"
# The built-in checks need no model. With one, it goes on from what they found.
# model: {system: llm, name: ...}
