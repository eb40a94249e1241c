"""What to change in a policy that is not valid TOML, for someone who has never written any."""

import re
from tomllib import TOMLDecodeError

# Tried in turn on the line at fault. It is never quoted, as it may hold a secret or a cell.
_SLIPS = {
    r"[“”„‘’]": 'Use straight quotes ("), and edit the file in a plain text editor.',  # noqa: RUF001
    r'"[^"]*\\': "Write a path with / in place of \\.",
    r"=\s*[\d.,]+\s*%": "Write a share as a fraction: 0.05 for 5%.",
    r"=\s*\d+,\d": "Write a number with a decimal point, such as 0.05.",
    r"=\s*\d+[./-]\d+[./-]\d": "Write a date as year-month-day, such as 2030-12-31.",
    r"^\s*\[columns\.": 'Put the column\'s name in quotes, as in [columns."Date of birth"].',
    r"^\s*\[[^\]]*\w \w": "Write the section's name without spaces, such as [recipients.my-lab].",
    r"=\s*[^\W\d]": 'Put text in "quotes". Write true and false in lower case.',
}


def advice(text: str, error: TOMLDecodeError) -> str:
    if re.match("Cannot (declare|overwrite)", str(error)):
        return "That section or key is already in the file, so make the change there."
    if str(error).startswith("Unclosed array"):
        return "A list needs a comma after each item, and ] at its end. Check the line above too."
    place = re.search(r"at line (\d+)", str(error))
    line = text.split("\n")[int(place[1]) - 1 if place else -1].partition(" #")[0]
    return next((fix for slip, fix in _SLIPS.items() if re.search(slip, line)), "")
