"""How many people wrote one text, and which parts, with no solo texts to learn from."""

HANDS = "hands"  # as the column `method` has it
