"""Why a row is not used."""

from enum import IntEnum


class Reason(IntEnum):
    NONE = 0
    CUT_OFF = 1
    NOT_A_ROW = 2
    WRONG_NUMBER_OF_FIELDS = 3
    NO_ASSET = 4
    NO_TIME = 5
    IMPOSSIBLE_TIME = 6
    DUPLICATE = 7


# In the words that users see, by number.
WORDS = [reason.name.lower().replace("_", " ") if reason else "" for reason in Reason]
