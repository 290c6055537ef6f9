"""Links from the terms in documents to their entries in a glossary."""
