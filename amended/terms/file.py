"""The terms as one CSV file, which its user may have edited since it was written."""

from amended.senses.single_file import SingleFile
from amended.storage.parquet import read_table
from amended.tables.writing import write_csv


class TermsFile(SingleFile):
    """It is never replaced unasked once it has been edited."""

    kind = "terms"
    advice = "To find the terms that it lacks, pass it as --glossary and choose another --out."

    def save(self) -> None:
        """Put the finished table into the file."""
        table = read_table(self.parts)
        with self.writing() as file:
            write_csv(table.schema, [table], file)
