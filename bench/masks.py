"""The three built-in masks, and the nearest that rsyslog's own language comes to them."""

LOGPOND = "[mask secrets]\nfind = card password token\n"

# These do less: they check no card's digits, and hide one secret of each kind in a record.
PATTERNS = [
    "(^|[^0-9a-z])([2-6][0-9]{3}([ -]?[0-9]){9,15})",
    "(password|passwd|pwd|secret)[^ =:]?[=:] ?([^ &,]+)",
    "(token=|token.:|api_?key=|bearer |authorization: [a-z]+ )([^ &,]+)",
]

RSYSLOG = """
template(name="masked" type="string"
         string="%timereported:::date-rfc3339% %hostname% %syslogtag%%$.text%\\n")
set $.text = $msg;
""" + "".join(f"""
if re_match_i($.text, '{pattern}') then
    set $.text = replace($.text, re_extract_i($.text, '{pattern}', 0, 2, "***"), "***");
""" for pattern in PATTERNS)
