"""The words that systems build field names from. Entries are singular, and a hyphen joins the words of a phrase."""

Words = tuple[str, ...]


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def phrases(text: str) -> frozenset[Words]:
    return frozenset(tuple(phrase.split("-")) for phrase in text.split())


def _rows(text: str) -> list[tuple[str, list[str]]]:
    """Reads `head: a b c; head: d e`."""
    return [(head.strip(), rest.split()) for head, _, rest in (row.partition(":") for row in text.split(";"))]


# Abbreviations, other spellings and the commonest German, French, Spanish, Portuguese and Dutch words.
LONG_FORMS: dict[str, Words] = {
    short: tuple(long.split("-"))
    for long, shorts in _rows("""
    id: identifier ident identification; uuid: guid; number: no nr num nbr nmbr numb nummer numero nro;
    code: cd cde cod codigo; reference: ref; name: nm nme nom nombre nome naam bezeichnung;
    description: desc descr dsc descripcion; date: dt dte datum fecha;
    quantity: qty qnty menge cantidad quantite quantidade; amount: amt betrag montant importe;
    price: prc preis prix precio preco; first-name: fname vorname prenom forename; last-name: lname nachname surname;
    customer: cust cus cst kunde kunden cliente klant;
    vendor: vend vnd vndr lieferant lieferanten fournisseur proveedor; supplier: supp sup;
    employee: emp empl ee mitarbeiter empleado; user: usr usuario; member: mbr; patient: pat;
    product: prod prd produkt produit producto produto; item: itm; article: artikel articulo; material: matl;
    order: ord ordr auftrag auftrags bestellung bestell commande pedido;
    invoice: inv invc rechnung rechnungs facture factura factuur; purchase-order: po; sale-order: so; work-order: wo;
    journal-entry: je; return: rma rtn; payment: pmt pymt pmnt; transaction: txn trx tran trans tx trn;
    document: doc beleg; receipt: rcpt; shipment: shpmt shipmt; account: acct acc acnt konto; department: dept;
    organization: org organisation; warehouse: whs whse wh lager; location: loc; category: cat; manager: mgr;
    address: addr; line: ln; sequence: seq; position: pos; detail: dtl det; header: hdr; message: msg; project: proj;
    ticket: tkt; opportunity: opp oppty; appointment: appt; contract: cntrct; policy: pol; claim: clm; requisition: req;
    center: centre ctr; external: ext; original: orig; previous: prev; source: src; destination: dest; group: grp;
    fulfillment: fulfilment; enrollment: enrolment; license: licence; record: rec; count: cnt; average: avg;
    effective: eff; effective-date: effdt; year: yr; month: mth; version: ver; event: evt; business-partner: bp;
    asset: ast; prescription: rx; status: stat sts; equipment: equip eqp; person: people pers; child: children;
    birth: dob birthday born
    """)
    for short in shorts
}

# What an identifier's name ends with, the most trusted first.
ID, UUID, KEY, NUMBER, CODE, REFERENCE, ALIAS, BARE = range(8)
SUFFIXES = {
    **dict.fromkeys(("id", "sid", "pk", "gid", "oid"), ID),
    **dict.fromkeys(("uuid", "uid", "arn"), UUID),
    **dict.fromkeys(("key", "sk"), KEY),
    **dict.fromkeys(("number", "sn", "serial"), NUMBER),
    "code": CODE,
    "reference": REFERENCE,
}

# Names that are identifiers with no such ending, or that identify something other than what they say.
STANDARD_IDS: dict[Words, tuple[str, int]] = {
    ("sku",): ("product", NUMBER),
    ("stock", "code"): ("product", CODE),
    ("mrn",): ("patient", NUMBER),
    ("npi",): ("provider", NUMBER),
    ("vin",): ("vehicle", NUMBER),
    ("asset", "tag"): ("asset", CODE),
    ("confirmation", "number"): ("booking", ALIAS),
    ("confirmation", "code"): ("booking", ALIAS),
    ("badge", "number"): ("employee", ALIAS),
    ("serial", "number"): ("asset", ALIAS),
    **dict.fromkeys(phrases("tracking-number tracking-code tracking-id"), ("shipment", ALIAS)),
    **dict.fromkeys(phrases("awb awb-number waybill-number pro-number"), ("shipment", ALIAS)),
    **dict.fromkeys(phrases("isbn isbn-13 gtin upc ean asin barcode"), ("product", ALIAS)),
}

# Records refer to things of a lower depth: a payment to its invoice, an invoice to its order, an order to its
# customer. So of the things that a record names, the deepest is likely to be the record itself.
# The things of one row are near enough to stand for each other, and the first names their family.
DOCUMENT = 10  # From here down are things that happen. Above are things that exist.
_FAMILIES = _rows("""
    0: category genre; 0: salesperson sale-person sale-rep rep; 0: register terminal; 0: credit-card; 0: pipeline;
    0: technician cashier operator clerk recruiter; 0: brand; 0: region; 0: territory; 0: division; 0: role; 0: group;
    0: team; 0: list; 0: segment; 0: carrier airline; 0: manufacturer; 0: cost-center; 0: profit-center; 0: channel;
    0: tag; 0: plan; 0: price-list; 1: department; 1: company organization business; 1: school; 1: program; 1: airport;
    1: publisher; 1: location warehouse store site facility branch plant depot shop office building; 2: bin;
    2: property hotel; 2: account gl-account ledger-account; 2: vendor supplier creditor; 2: seller merchant;
    2: advertiser; 2: author; 3: customer client debtor buyer guest shopper; 3: partner business-partner party;
    3: provider doctor physician; 3: position job; 3: room; 3: station; 3: route; 3: bank-account;
    3: instructor teacher; 4: employee worker staff associate personnel employment; 4: user visitor;
    4: person individual; 4: driver; 4: agent; 4: product item material article part good; 4: project; 4: campaign;
    4: course; 4: book; 4: movie film video; 4: album; 5: contact; 5: lead prospect; 5: member subscriber; 5: patient;
    5: student; 5: candidate applicant; 5: donor; 5: variant variation; 5: asset equipment device machine;
    5: vehicle truck; 5: ad-group ad-set; 5: track song; 6: address; 6: ad; 6: listing offer; 6: dependent;
    6: sensor meter; 6: lot; 6: keyword; 10: contract agreement; 10: policy; 10: lease; 10: loan;
    10: cart basket checkout; 10: opportunity deal; 10: requisition; 10: coupon promotion promo discount; 10: gift-card;
    10: conversation thread chat; 10: post; 11: subscription; 11: quote quotation estimate; 11: purchase-order;
    11: application; 11: problem; 12: order sale-order; 12: booking reservation; 12: encounter visit admission;
    12: trip ride; 12: sale; 12: enrollment registration; 12: journal journal-entry voucher; 12: expense-report;
    12: rental; 12: purchase; 12: match game; 13: work-order production-order; 13: ticket case incident issue;
    13: appointment meeting; 13: transfer-order; 14: complaint; 14: absence leave; 14: engagement;
    14: shipment delivery fulfillment consignment asn ship-notice; 14: claim; 14: task; 14: prescription;
    14: expense expense-entry; 14: timesheet timecard; 14: inspection; 14: call; 14: donation gift;
    14: payslip paycheck; 14: document;
    15: invoice bill; 15: package parcel carton; 15: label; 15: container; 15: receipt good-receipt grn; 15: transfer;
    15: submission response; 16: payment charge; 16: payout; 16: deposit; 16: trade; 17: transaction; 18: return;
    19: refund; 19: credit-memo credit-note; 19: dispute chargeback; 19: adjustment; 19: movement;
    20: entry time-entry posting; 20: message; 20: review; 20: activity; 20: reading; 20: alert; 20: notification;
    21: comment; 21: note; 21: attachment; 22: event; 22: scan; 22: log audit
    """)
THINGS: dict[Words, tuple[str, int]] = {
    tuple(name.split("-")): (names[0], int(depth)) for depth, names in _FAMILIES for name in names
}

PEOPLE = words(
    "customer employee user person driver agent contact lead member patient student candidate donor provider"
)
PRODUCTS = words("product variant listing")
# The parts of a thing, whose rows repeat its id and name.
PARTS = {
    "product": words("variant"),
    "price-list": PRODUCTS,
    "campaign": words("ad-group ad keyword"),
    "ad-group": words("ad keyword"),
}
# Documents that have lines: beside a product, their number is the line's reference to them.
WITH_LINES = words("""order purchase-order invoice quote shipment cart receipt requisition transfer-order credit-memo
    package document contract transfer return""")
# Any kind of document may be called by one of these.
ANY_DOCUMENT = words("transaction document entry")
# What people are members of, many to many.
CONTAINERS = words("group list segment course campaign project tag channel program")

# Fields that describe a thing of a family, and so suggest that the record is that thing.
NAMING = phrases("name title description display-name full-name label short-name legal-name long-name")
_PERSON = "first-name last-name given-name family-name email email-address user-name birth birth-date date-of-birth"
TYPICAL: dict[str, frozenset[Words]] = {
    **dict.fromkeys(PEOPLE, phrases(_PERSON)),
    **dict.fromkeys(PRODUCTS, phrases("price unit-price list-price weight brand cost unit-cost msrp color size")),
    **dict.fromkeys(("vendor", "company", "partner"), phrases("company-name website industry payment-term")),
    "customer": phrases(f"{_PERSON} company-name credit-limit"),
    "employee": phrases(f"{_PERSON} hire-date job-title salary"),
    "vehicle": phrases("make model license-plate"),
    "asset": phrases("model manufacturer"),
    "address": phrases("street city postal-code zip address-line-1"),
    "ticket": phrases("subject priority severity"),
    "ad-group": phrases("bid default-bid"),
    "shipment": phrases("carrier carrier-code"),
    "invoice": phrases("due-date amount-due"),
    "review": phrases("rating"),
}

# An identifier that holds one of these points at another record, even one of the same type.
POINTERS = words("""parent original related previous prior next last first latest default primary main master root
    source target from to by of for base linked referring referred repeating recurring preferred home current old new
    replacement origin destination billing shipping owner manager supervisor assignee assigned approver fk merged
    reversal reversed child top active component""")
# These sort records into kinds, or tell where a record was handled. They are a key only if the hint names them.
SORTING = words("""type status state class kind currency country language locale method mode reason term unit uom
    tax vat postal zip post area error priority level stage rate tenant realm workspace portal marketplace app api
    subsidiary correlation trace span idempotency sort color size gender industry template schema partition sync etl
    license authorization auth security routing model zone condition result
    service theme taxonomy section timezone iso format layout insurance""")
# `erp_ref` and `netsuite_id` are another system's names for the record that holds them.
OTHER_SYSTEMS = words("""erp crm wms oms tms pim hris edi accounting netsuite sap salesforce sfdc sf ns hubspot shopify
    magento quickbooks qb qbo xero zendesk dynamic oracle workday""")
# These too are references, unless other fields describe them: a batch number most often is one.
CONTEXT = words("batch run session request load import file")
# Numbers that repeat, whatever the hint says.
REPEATING = words("phone fax mobile telephone flight seat house street version revision page card week day")

LINE_WORDS = words("line detail split")
LINE_NUMBERS = phrases("""line line-number line-item line-item-number line-sequence line-index line-position
    sequence-number item-sequence position-number detail-number assigned-identification installment-number
    step-number""")
# Ordinals, when nothing better tells a child from its siblings.
ORDINALS = phrases("position sequence index row-number")
PERIODS = phrases("""day week month quarter period year-month fiscal-period hour date-start report-date snapshot-date
    as-of as-of-date stat-date date-key date-id segment-date time-period pay-period period-start period-end week-start
    week-ending business-date work-date pay-date""")
MOMENTS = phrases("date time timestamp ts date-time year")
VERSIONED = phrases("effective-date effective-from valid-from from-date effective-start-date is-current")
SUPERSEDED = phrases("is-current current-flag validity-end-date effective-end-date effective-sequence")
METRICS = words("impression click spend session pageview view revenue sold count average sum conversion ctr metric")
MEASURES = phrases("amount total hour score grade rating value point debit credit")
STOCK = words("quantity available hand stock inventory onhand")
# Fields of rows that are one of many about the thing that they name.
DETAILS = phrases("""tag action event event-type event-name field field-name attribute attribute-name old-value
    new-value old-status new-status from-status to-status previous-status changed-at changed-on changed-by change-date
    debit debit-amount question question-id result-value answer metric step""")
# Fields of a share of a document, such as one tax on an order or the part of a payment that settles one invoice.
PORTIONS = phrases("jurisdiction installment commission amount-applied applied-amount allocated-amount")
# Fields of a whole document, which its lines and payments seldom repeat.
TOTALS = phrases("total subtotal grand-total total-amount total-price")
# A product or customer has a row for each of these.
PRICE_LISTS = phrases("price-level price-list price-tier price-book customer-group")
ORGANIZATIONS = phrases("sale-organization purchasing-organization company-code plant")

# In a hint: words that say nothing of the type, and last words of types that have no identifier of their own.
HINT_NOISE = words("""row record table tbl dim fact fct stg raw dbo public export file csv sheet data master header
    object entity info feed all new updated open v api model view resource extract payload lookup the a""")
HINT_COMPOSITE = words("""level balance summary aggregate aggregation total stat status statistic metric insight report
    performance snapshot history link mapping map xref junction association bridge rollup result stock inventory
    availability remittance forecast rate price daily monthly membership assignment allocation
    usage""")

# After a document's name, these still mean that document.
HINT_TAILS = words("document profile list confirmation notice request update acknowledgment dimension")

# Further words that help to take run-together names apart, or must stay whole: "record" is no "rec ord".
_PLAIN = words("""first last full display email phone created modified updated total net gross due ship start end
    internal external legacy unique global system row object entity sale name date time price amount description title
    on at is city comment hire number code line work flag record profile payload accident mandate network
    endpoint online today workday""")
KNOWN: frozenset[str] = frozenset().union(
    _PLAIN, SUFFIXES, POINTERS, SORTING, CONTEXT, REPEATING, LINE_WORDS, METRICS, STOCK, HINT_COMPOSITE,
    *THINGS, *STANDARD_IDS, *LINE_NUMBERS, *PERIODS, *MOMENTS, *VERSIONED, *MEASURES, *DETAILS, *NAMING, *ORDINALS,
)  # fmt: skip
