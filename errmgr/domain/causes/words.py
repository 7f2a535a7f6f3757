"""The vocabulary that tells a message's own wording from the values set into it."""


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# What follows one of these names a part of a schema or a program: column "email".
NAME_LABELS = word_set("""
    column columns field fields property properties attribute attributes table tables relation constraint index
    object entity element elements tag type types parameter parameters param params argument arguments header
    function method module class schema view trigger procedure sequence collection variable member segment enum
    scope scopes permission permissions privilege role policy rule reading setting keyerror identifier expected
    expecting namespace facet format pattern sobject model resource operation fieldname propertyname loc pointer
    instancepath missingproperty keyword codec operator datatype required missing metric
""")

# What follows one of these is one of the record's values: warehouse Berlin.
VALUE_LABELS = word_set("""
    value values entry input string literal got received found given provided actual was id ids uuid guid sku skus
    number no ref reference named called name title handle slug username user login email phone customer client
    vendor supplier partner company contact employee owner account item items product material variant article order
    invoice shipment warehouse location site store plant bin lot batch carrier airport airline origin destination
    dest country currency state province region city zip postcode language locale unit uom coupon discount code
    status color colour size category brand department subsidiary terms host hostname server file folder directory
    bucket sheet project tenant shop channel lead opportunity deal ticket campaign payee station zone timezone
    sender receiver recipient iban measure party center centre organization organisation org division
""")

# Keys of a JSON error body whose values say what went wrong.
CODE_KEYS = word_set("""
    code errorcode status statuscode httpstatus type errortype category subcategory reason error errors kind field
    fields param parameter property attribute keyword rule severity level domain name errorname exception classname
    policyname declinecode subcode errorsubcode errno errorid errornumber sqlstate faultcode issue typename
    codename syscall method path loc constraint column table
""")
MESSAGE_KEYS = word_set("""
    message messages msg errormessage errormessages error errors detail details description errordescription title
    reason text faultstring summary errorsummary longmessage cause body hint base
""")

# A word made of one of these and a small number is a name, not an id: address1, utf8.
NUMBERED_NAMES = word_set("""
    address addr line street phone email name option field custom attribute udf level tier segment utf int uint float
    double varchar nvarchar datetime decimal numeric base sha md oauth ipv tls tlsv ssl sslv http latin cp iso ascii
    psycopg sqlite urllib boto log socks pkcs alpha
""")

CURRENCIES = word_set("""
    usd eur gbp jpy cad aud nzd chf sek nok dkk pln czk huf ron bgn cny hkd sgd inr krw thb myr idr vnd twd mxn brl
    ars clp zar aed sar ils rub uah
""")

# As they are written. Names of two words are masked as any full name is.
COUNTRIES = word_set("""
    Argentina Australia Austria Belgium Brazil Canada Chile China Colombia Cuba Czechia Denmark Egypt Finland France
    Germany Greece Hungary India Indonesia Iran Ireland Israel Italy Japan Kenya Malaysia Mexico Netherlands Nigeria
    Norway Pakistan Peru Philippines Poland Portugal Romania Russia Singapore Spain Sweden Switzerland Syria Taiwan
    Thailand Turkey Ukraine Vietnam
""")

# A quoted text with one of these is a message within the message, and not a product's description.
COMPLAINTS = word_set("""
    not no cannot t must should error errors invalid failed failure unable unknown missing required duplicate denied
    refused exceeded exceeds expired already too unexpected unavailable unauthorized forbidden timeout timed reset
    closed violates incorrect bad wrong found lost gone aborted
""")

# Fields are named with these.
FIELD_WORDS = VALUE_LABELS | word_set("""
    date time at amount total price cost quantity qty tax rate weight address street postal type description note
    notes line lines key url shipping billing due first last fax mobile website barcode
""")

STATES = word_set("""
    open closed active inactive failed error success new pending draft complete completed paid void cancelled canceled
    deleted expired locked blocked disabled enabled valid invalid unknown declined rejected approved posted archived
""")

# Words that messages use themselves. Such a word is not masked just because a field of the record holds it.
ORDINARY = (
    NAME_LABELS
    | VALUE_LABELS
    | CODE_KEYS
    | MESSAGE_KEYS
    | STATES
    | FIELD_WORDS
    | COMPLAINTS
    | word_set("""
    a an the this that these those it its you your we our i is are were be been being has have had do does did can
    cannot could may must should will would not non nor none null nil undefined true false yes ok n s t don doesn
    isn couldn wasn didn and or but if because while when where which what who than then so as at by for from in into
    of off on onto out over per to up with within without after before between during under above below against via
    all any both each every only other another same some such one two more most less least many much few too very
    already again still yet now later once first last next there here please try retry check enter specify provide
    use used using add added create created creating update updated updating delete insert save saved set get put
    post patch read write written send sent sync load import export process processing processed parse parsing
    convert converting conversion connect connection open close find match matches matching exist exists existing
    contain contains include included exceed exceeds exceeded violate violates violated violation allow allowed
    permitted support supported unsupported accept accepted deny denied refused reset abort aborted occurred fail
    fails failure unable unexpected unrecognized unauthorized forbidden incorrect illegal bad wrong malformed empty
    blank duplicate unique foreign primary key keys mandatory optional present available unavailable defined assigned
    taken large long short small big greater equal maximum minimum max min limit length range rate quota timeout timed
    time date datetime timestamp day days seconds request requests response service gateway internal external api
    http https url uri json xml csv sql ssl tls ftp sftp edi html utf database db row rows line lines record records
    data document transaction payment amount total price quantity qty tax balance stock inventory credit debit card
    charge refund address shipping billing delivery sales purchase period posting journal ledger postal default
    standard system application access token password authentication authorization session validation syntax
    character characters bytes integer int float decimal numeric boolean bool array list str char varchar fatal warning
    info exception traceback caused call result returned return position port remote socket network lock deadlock
    detected version content payload conflict enough insufficient negative positive zero nan least end start
    customers orders products invoices accounts contacts users payments variants levels reached resolve resolved
    flight order lookup mapping job task step flow source target group parent child work business fulfillment
    receipt bill memo note stage adjustment transfer text blob real double bigint smallint nvarchar ntext nchar
    clob binary jsonb
    select merge upsert commit rollback head options tcp udp dns ssh smtp soap rest rpc grpc odbc jdbc yaml ascii eof
    erp crm wms sap aws s3 vat gl po jwt sso mfa cpu rfc bapi idoc iso
    """)
)


def is_wording(words: list[str]) -> bool:
    """Whether these words read as part of a sentence, and not as somebody's name or a product's."""
    return len(words) > 1 and 2 * sum(word.lower() in ORDINARY for word in words) > len(words)
