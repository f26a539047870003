//! Reading requests without taking more memory than the budget has.
//!
//! A query brings a request's document only if it is small. A large one is read afterwards, alone, once there is room.

use frontdesk_domain::{
    Request, RequestId,
    request::{Reservation, State},
};
use frontdesk_runtime::Owner;

use crate::{
    Result, Store, StoreError,
    db::{Row, Sql},
    decode,
};

/// The queries below spell this number out.
pub(crate) const SMALL_BYTES: usize = 16_384;
/// A large document is in memory as a row, as a request, and as whatever is made of it.
const COPIES: usize = 3;

/// The columns that [`Found::new`] reads.
macro_rules! found_columns {
    () => {
        "chain, idx, version, epoch, number, instance, caller, CAST(length(doc) AS BIGINT), \
         CASE WHEN length(doc) <= 16384 THEN journal_weight END, CASE WHEN length(doc) <= 16384 THEN doc END"
    };
}
pub(crate) use found_columns;
/// The summary of a large request. If release 0.1.0 wrote the row last, it did not bring that up to date.
pub(crate) const SUMMARY_COLUMN: &str = "CASE WHEN length(doc) > 16384 AND known_version = version THEN summary END";
/// Where the columns after [`found_columns`] start.
pub(crate) const NEXT_COLUMN: usize = 10;

/// A request that a query found, and that [`Store::load`] reads.
pub struct Found {
    pub id: RequestId,
    pub epoch: u64,
    /// Of its document.
    pub bytes: usize,
    row: Row,
}

impl Found {
    pub(crate) fn new(row: Row) -> Result<Self> {
        Ok(Self { id: row.id(0)?, epoch: row.int(3)?, bytes: row.int(7)?, row })
    }

    pub(crate) fn all(rows: Vec<Row>) -> Result<Vec<Self>> {
        rows.into_iter().map(Self::new).collect()
    }

    pub(crate) fn row(&self) -> &Row {
        &self.row
    }

    /// What [`SUMMARY_COLUMN`] brought, at the position `column`.
    pub(crate) fn summary(&self, column: usize) -> Result<Option<Request>> {
        let Some(summary) = self.row.maybe_bytes(column)? else { return Ok(None) };
        Ok(Some(Request { is_summary: true, ..self.decode(summary)? }))
    }

    /// The request in `document`, with what the columns add to it.
    pub(crate) fn decode(&self, document: &[u8]) -> Result<Request> {
        let (row, journal_weight) = (&self.row, self.row.maybe_int(8)?.unwrap_or_default());
        Ok(Request {
            version: row.int(2)?,
            epoch: self.epoch,
            number: row.maybe_int(4)?,
            journal_weight,
            ..decode(document)?
        })
    }
}

impl Store {
    /// The whole request, or `None` if it has been deleted since. A large one may be newer than it was when found.
    pub async fn load(&self, found: Found) -> Result<Option<Request>> {
        let Some(mut request) = self.load_document(found).await? else { return Ok(None) };
        if request.state == State::Running && request.journal_weight > 0 {
            Box::pin(self.apply_checkpoints(&mut request)).await?;
        }
        Ok(Some(request))
    }

    /// As [`Self::load`], except that a running request's timeline and cost may be behind.
    pub async fn load_document(&self, found: Found) -> Result<Option<Request>> {
        if let Some(document) = found.row.maybe_bytes(9)? {
            return found.decode(document).map(Some);
        }
        // Reads have a share of their own, so that a caller whose work fills theirs can still look at it and cancel it.
        let owner = Owner::of(("reads", found.row.text(5)?, found.row.text(6)?));
        let permit = self.runtime.memory().take(owner, found.bytes * COPIES).map_err(StoreError::NoRoom)?;
        let sql = Sql::new(
            "SELECT chain, idx, version, epoch, number, instance, caller, CAST(length(doc) AS BIGINT), journal_weight, doc \
             FROM requests WHERE chain = $1 AND idx = $2",
        );
        let Some(row) = self.db.read(sql.bind_id(found.id)).await?.pop() else { return Ok(None) };
        let whole = Found::new(row)?;
        Ok(Some(Request { reservation: Reservation::new(permit), ..whole.decode(whole.row.bytes(9)?)? }))
    }

    pub(crate) async fn load_first(&self, rows: Vec<Row>) -> Result<Option<Request>> {
        match rows.into_iter().next() {
            Some(row) => self.load(Found::new(row)?).await,
            None => Ok(None),
        }
    }

    /// Loads them in order, and stops after the one that takes their documents past `max_bytes`.
    pub async fn load_up_to(&self, found: Vec<Found>, max_bytes: usize) -> Result<Vec<Request>> {
        let (mut requests, mut bytes) = (Vec::new(), 0);
        for found in found {
            if bytes > max_bytes {
                break;
            }
            bytes += found.bytes;
            requests.extend(self.load_document(found).await?);
        }
        Ok(requests)
    }
}
