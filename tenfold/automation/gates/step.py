"""After the scores: the gate's verdict."""

from tenfold.automation.gates.references import Evidence
from tenfold.automation.gates.verdict import Judge
from tenfold.execution.messages import JobRef, Outputs
from tenfold.execution.workspace import Workspace
from tenfold.spec.gate import GateVerdict
from tenfold.spec.job import Outcome


def judge(
    workspace: Workspace, ref: JobRef, outcome: Outcome, outputs: Outputs, evidence: Evidence
) -> GateVerdict:
    verdict = Judge(workspace.open(ref), outcome, outputs, evidence).verdict()
    workspace.close(ref)
    return verdict
