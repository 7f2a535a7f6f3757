"""The keys of common systems, where the general rules would miss them or choose another field.

Fields are written in lower case without separators. A system that calls its key `id` needs no entry.
"""

# "type, type = field field; ...". No field means a key of several parts. `*` is any other type, `line` any line.
BY_SYSTEM = {
    # ERP and accounting
    "netsuite": "* = internalid id; line = uniquekey lineuniquekey",
    "quickbooks qbo": "line = txnlineid; * = id txnid listid",
    "xero": """tax rate = taxtype; currency = code; organization = organisationid; bill = invoiceid;
        customer, supplier, vendor = contactid; line = lineitemid journallineid""",
    "intacct": "* = recordno; line = recordno",
    "myob": "* = uid",
    "exact exactonline": "sale invoice = invoiceid; sale order = orderid; sale entry, purchase entry = entryid",
    "sap s4hana": """material, product = product material matnr; customer = customer kunnr businesspartner;
        supplier, vendor = supplier lifnr businesspartner; billing document, billing, invoice = billingdocument
        vbeln; delivery = deliverydocument outbounddelivery vbeln; idoc = docnum;
        production order = manufacturingorder productionorder aufnr; equipment = equipment equnr;
        purchase requisition = purchaserequisition banfn; purchase order = purchaseorder ebeln;
        sale order = salesorder vbeln; business partner = businesspartner partner; plant = plant werks""",
    "businessone sapb1": """business partner, customer, vendor, supplier = cardcode; item, product = itemcode;
        journal entry = jdtnum transid; warehouse = warehousecode whscode; line =; * = docentry absentry code""",
    "businesscentral navision nav": "* = id systemid entryno no",
    "financeandoperations fo ax": """customer = customeraccount accountnum; vendor = vendoraccountnumber accountnum;
        line = inventorylotid recid; sale order = salesordernumber salesid; product = itemnumber productnumber""",
    "dynamics dataverse d365": """email, task, phone call, appointment, activity = activityid; case = incidentid;
        user = systemuserid""",
    "oracle fusion ebs": """order, sale order, purchase order = poheaderid headerid; item = inventoryitemid itemid;
        receivable invoice, ar invoice = customertransactionid customertrxid; worker, employee = personid;
        customer = custaccountid customeraccountid partyid""",
    "epicor": "customer = custnum; part = partnum; job = jobnum; shipment = packnum; * = sysrowid",
    "acumatica": "* = id noteid; stock item = id inventoryid",
    "erpnext frappe": "* = name; line = name",
    "unleashed": "* = guid",
    "cin7 dear": "sale = id saleid; purchase = id taskid",
    "fortnox": "invoice, order, offer = documentnumber; supplier invoice = givennumber; voucher =",
    # CRM and marketing
    "hubspot": """contact = id vid canonicalvid hsobjectid; form = guid id; property = name; owner = id ownerid;
        company = id companyid; ticket, line = id objectid""",
    "marketo": "activity = marketoguid id; opportunity = marketoguid; program member, program membership =",
    "mailchimp": "email activity, unsubscribe =",
    "marketingcloud exacttarget sfmc": """subscriber = subscriberkey id; list subscriber, event =;
        data extension = customerkey objectid""",
    "braze": "user = externalid brazeid",
    "iterable": "user = itbluserid userid email",
    "sendgrid": "event = sgeventid; message = msgid; suppression, unsubscribe, bounce = email",
    "campaignmonitor": "subscriber =",
    "segment rudderstack": "* = messageid id",
    "amplitude": "event = uuid insertid",
    "mixpanel": "event = insertid; user, profile, engage = distinctid",
    # Commerce and marketplaces
    "shopify": "inventory level =",
    "magento adobecommerce": "line = itemid entityid; stock item = itemid; source item =; * = entityid id",
    "amazon": """order = amazonorderid purchaseordernumber; line = orderitemid; catalog item = asin;
        listing, listing item, inventory, inventory summary = sellersku sku; settlement, reimbursement =""",
    "ebay": "listing, item = itemid listingid sku; inventory item = sku; line = lineitemid orderlineitemid",
    "walmart": "order = purchaseorderid; item, inventory = sku; return = returnorderid; line =",
    "etsy": "order = receiptid; line = transactionid; product = productid listingid",
    "commercecloud demandware sfcc": "order = orderno; line = itemid",
    "hybris sapcommerce": "customer, user = uid; * = code",
    "akeneo": "product = uuid identifier; attribute option, option =; * = code",
    "vtex": "order = orderid; line = uniqueid",
    "linnworks": "order = orderid pkorderid; item = stockitemid",
    "toast": "* = guid",
    # Payments and billing
    "adyen": "notification, webhook, settlement =; * = pspreference",
    "paypal": "payout = payoutitemid payoutbatchid; ipn, payment = id txnid",
    "authorizenet": "transaction = transid; customer = customerprofileid",
    "recurly": "* = id uuid; account = id accountcode code; plan = id plancode code",
    "marqeta": "* = token",
    "worldpay": "payment, order = ordercode",
    "plaid": "holding, balance =",
    "avalara avatax": "* = id code",
    # People
    "workday": "worker, employee = id wid workerid employeeid; * = id wid workdayid",
    "adp": "worker, employee = associateoid",
    "successfactors": "user, employee = userid; person = personidexternal; job, compensation =",
    "ukg ultipro": "employee, person = employeeid personnumber",
    "activedirectory ldap": "* = objectguid entryuuid id distinguishedname dn",
    # Service, work and messages
    "jira": "user = accountid key; * = id key",
    "zendesk": "tag = name",
    "github gitlab": "commit = sha id",
    "slack": "message = clientmsgid",
    "zoom": "meeting, webinar, recording = uuid id",
    "calendly": "* = uri",
    "typeform": "response = responseid token landingid",
    "docusign": "recipient, signer = recipientidguid",
    "twilio": "* = sid",
    "asana": "* = gid",
    "remedy bmc": "incident = incidentnumber; * = requestid entryid",
    "kubernetes": "* = uid",
    # Shipping
    "shipstation": "line = orderitemid",
    "shippo": "* = objectid",
    "fedex ups dhl usps": "shipment, package, label = trackingnumber shipmenttrackingnumber mastertrackingnumber",
    # Advertising and analytics
    "googleads adwords": "keyword, criterion = resourcename; report, performance =",
    "facebook meta tiktok linkedin pinterest snapchat bingads microsoftads": "insight, report, analytics =",
    "googleanalytics ga4 searchconsole": "report, event =",
    # Databases and content
    "drupal": "node, article, page = uuid nid; user = uuid uid",
    "firebase firestore": "user = uid localid; * = id name",
    "wordpress": "postmeta, post meta = metaid; comment = commentid id",
}

# "key | any of these is present too | but one of these makes it a part of a composite key". The first match decides.
SIGNATURES = """
uniquekey | linesequencenumber |
id | detailtype | linenum
id | hasscreen | issueid
id | uniqueemailid | listid
id | reachedsuccess | programid
txnlineid | |
txnid | editsequence txnnumber |
listid | editsequence |
recordno | |
docentry | | linenum itemcode
jdtnum | | lineid
cardcode | cardtype |
itemcode | itemsgroupcode itmsgrpcod |
docnum | idoctyp mestyp |
billingdocument | billingdocumenttype billingdocumentdate | billingdocumentitem
belnr | | gjahr buzei
mblnr | | mjahr zeile
accountingdocument | | fiscalyear
materialdocument | | materialdocumentyear
vbeln | | posnr vbelv matnr parvw
ebeln | | ebelp matnr
banfn | | bnfpo
aufnr | auart | vornr
equnr | eqtyp eqart |
matnr | mtart matkl maktx werks vkorg | werks lgort vkorg spras bwkey charg lifnr kunnr
kunnr | name1 ktokd | bukrs vkorg
lifnr | name1 ktokk | bukrs ekorg
pernr | nachn vorna ename begda | begda endda
deliverydocument | deliverydocumenttype | deliverydocumentitem
addressid | businesspartner | businesspartner
businesspartner | businesspartnercategory |
manufacturingorder | manufacturingordertype | manufacturingorderoperation manufacturingorderitem
sopnumbe | | lnitmseq
custnmbr | custname | docnumbr
itemnmbr | itemdesc | locncode
sohnum | | soplin
itno | itds itty | whlo faci orno
aban8 | |
shdoco | |
activityid | activitytypecode |
big02 | | it101 it102
beg03 | | po101 po102
bsn02 | | lin01 lin03
bak03 | | po101 po102
w0502 | | w0101
w0602 | | w1201
trn02 | bpr01 bpr02 | rmr01 clp01
clm01 | | lx01
orderitemid | amazonorderid |
amazonorderid | sku sellersku | sku sellersku
bgm02 | | lin01
vid | canonicalvid iscontact portalid |
companyid | portalid | dealid
eventid | subscriptiontype attemptnumber |
eventuuid | replayid |
listid | internallistid |
marketoguid | |
associateoid | workerid person workassignments |
wid | descriptor workerid employeeid |
objectguid | |
pspreference | | eventcode batchnumber recordtype
sgeventid | |
messageid | anonymousid |
insertid | distinctid |
sha | commit parents |
gid | resourcetype |
sid | accountsid |
name | docstatus doctype |
entityid | incrementid |
itemid | quoteitemid qtyordered isinstock |
purchaseorderid | customerorderid | linenumber
rowkey | partitionkey | partitionkey
taxtype | reporttaxtype taxcomponents |
sellersku | fnsku | amazonorderid orderid shipmentid snapshotdate date fulfillmentcenterid
"""
