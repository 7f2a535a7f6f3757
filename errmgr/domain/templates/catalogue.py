"""The helpers as users see them listed."""

from typing import NamedTuple


class HelperHelp(NamedTuple):
    name: str
    signature: str
    description: str
    example: str


HELPERS = tuple(
    HelperHelp(signature.split()[0].lstrip("#"), signature, description, example)
    for signature, description, example in (
        ("join sep values…", "Joins values, and the items of arrays.", '{{join "-" record.store record.id}}'),
        ("substring s start [end]", "The characters from start up to end, from 0.", "{{substring record.id 0 8}}"),
        ("split s delimiter index", "Splits the text and takes one part, from 0.", '{{split record.gid "/" 4}}'),
        ("replace s old new", "Replaces every occurrence of a text.", '{{replace record.phone "-" ""}}'),
        (
            "regexReplace s replacement regex",
            "Replaces every match. $1 is the first group.",
            '{{regexReplace record.id "$1" "^SO-0*(\\d+)$"}}',
        ),
        ("regexMatch s regex", "The first match of a regular expression.", '{{regexMatch record.id "\\d+"}}'),
        ("uppercase s", "The text in capitals.", "{{uppercase record.sku}}"),
        ("lowercase s", "The text in small letters.", "{{lowercase record.email}}"),
        ("trim s", "The text without the space around it.", "{{trim record.store}}-{{record.id}}"),
        ("padLeft s width char", "Fills the text on the left up to a width.", '{{padLeft record.id 10 "0"}}'),
        ("hash algorithm encoding value", "A digest of the value.", '{{hash "sha256" "hex" record.email}}'),
        (
            "dateFormat outFormat date [inFormat] [zone]",
            "Rewrites a date with moment.js tokens, in UTC unless a zone is given.",
            '{{record.store}}-{{dateFormat "YYYYMMDD" record.created}}',
        ),
        ("lookup object name", "Reads a field or an item by its name.", '{{lookup record "Order Number"}}'),
        (
            "#compare a op b",
            "Chooses by a comparison: ==, !=, ===, !==, <, <=, > or >=.",
            '{{#compare record.type "==" "refund"}}R{{else}}S{{/compare}}-{{record.id}}',
        ),
        (
            "#if value",
            "Chooses by whether a value is there and is not false, 0 or empty.",
            "{{#if record.po}}{{record.po}}{{else}}{{record.id}}{{/if}}",
        ),
        ("#unless value", "The opposite of #if.", "{{#unless record.parent}}root-{{/unless}}{{record.id}}"),
        ("#each values", "Repeats for each item or field.", "{{#each record.lines}}{{sku}};{{/each}}"),
        ("#with object", "Reads fields from an inner object.", "{{#with record.customer}}{{id}}{{/with}}"),
        ("log values…", "Accepted as in Handlebars. It prints and logs nothing.", '{{log "note"}}{{record.id}}'),
    )
)
SIGNATURES = {helper.name: helper.signature for helper in HELPERS}
