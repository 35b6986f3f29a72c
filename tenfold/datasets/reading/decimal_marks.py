"""Choosing the decimal mark for numbers such as 1,234, which both marks can read."""

from dataclasses import dataclass, field

from tenfold.datasets.reading.cells import Array, TextColumn
from tenfold.datasets.reading.numbers import Numbers


@dataclass
class DecimalMarks:
    """What the columns of a table show about its numbers."""

    usual: str
    comma_separated: bool
    proven: set[str] = field(default_factory=set)
    groups_thousands: bool = False
    chosen: set[str] = field(default_factory=set)

    @property
    def inferred(self) -> str | None:
        """The mark that settled the doubts, or the comma if no number has another."""
        marks = self.chosen or (self.proven if self.proven == {","} else set())
        return min(marks) if len(marks) == 1 else None

    def learn(self, numbers: Numbers) -> None:
        if len(numbers.readings) == 1:
            self.proven.update(numbers.readings)
            if numbers.groups_thousands:
                self.groups_thousands = True

    def choose(self, column: TextColumn, numbers: Numbers) -> Array:
        written = "," if "," in numbers.doubtful[0].as_py() else "."
        marks = self.proven or {self.usual} & {written}
        if not marks and self.comma_separated and not numbers.all_doubtful:
            marks = {"."}  # Those who write decimal commas separate fields with something else.
        # Decimals elsewhere are too little ground for making every value 1,000 times larger.
        rash = written not in marks and numbers.all_doubtful and not self.groups_thousands
        if len(marks) == 1 and not rash:
            self.chosen |= marks
            return numbers.readings[min(marks)]
        remedy = (
            f"Set read.decimal to {written!r} if that is a decimal mark, or to "
            f"{'.,'.replace(written, '')!r} if it separates thousands."
        )
        complaint = "can be read as two numbers, and no other row settles which"
        raise column.refusal("ambiguous_number", numbers.doubtful, complaint, "decimal", remedy)
