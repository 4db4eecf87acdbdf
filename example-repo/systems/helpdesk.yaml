plugin: helpdesk
url: https://help.example.com/api
owner: ben
# Deposit its credential with: remit secret set helpdesk token
