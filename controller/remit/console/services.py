"""What the console needs of a controller."""

from typing import Protocol

from remit.doctor.record.service import WorkRecords
from remit.gateway.identities import Identities
from remit.git.mirror import Mirror
from remit.proposals.service import Proposals
from remit.reconciler.reconciler import Reconciler
from remit.setup.commands import CommandApprovals
from remit.setup.wizard import Wizard
from remit.store.store import Store


class Services(Protocol):
    store: Store
    mirror: Mirror
    reconciler: Reconciler
    identities: Identities
    proposals: Proposals
    commands: CommandApprovals
    work_records: WorkRecords

    @property
    def wizard(self) -> Wizard: ...

    @property
    def public_url(self) -> str: ...
