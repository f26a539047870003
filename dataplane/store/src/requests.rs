//! Reading requests by their keys, and their events. Nothing here checks the owner: that is the engine's job.

use std::{collections::HashMap, sync::Arc};

use frontdesk_domain::{ChainId, Request, RequestId, ThreadId, request::Event};
use jiff::Timestamp;

use crate::{
    Found, Result, Store,
    db::{Batch, Db, Grouper, Sql},
    decode,
    load::{NEXT_COLUMN, SUMMARY_COLUMN, found_columns},
};

const MAX_LOOKUPS_IN_GROUP: usize = 64;

macro_rules! select {
    ($rest:literal) => {
        Sql::new(concat!("SELECT ", found_columns!(), " FROM requests ", $rest))
    };
}

/// Callers poll for their tasks, so these reads are grouped. Nothing is cached: each is made after it was asked for.
pub(crate) fn start_lookups(db: Arc<Db>) -> Grouper<ChainId, Option<Found>> {
    Grouper::start("looks up tasks", MAX_LOOKUPS_IN_GROUP, move |chains| last_of_each(db.clone(), chains))
}

async fn last_of_each(db: Arc<Db>, chains: Vec<ChainId>) -> Result<Vec<Option<Found>>> {
    let batch = Batch {
        sqlite: concat!("SELECT ", found_columns!(), ", ?2 FROM requests WHERE chain = ?1 ORDER BY idx DESC LIMIT 1"),
        postgres: concat!(
            "SELECT last.*, position FROM unnest($1, $2) AS asked (id, position), LATERAL (SELECT ",
            found_columns!(),
            " FROM requests WHERE chain = asked.id ORDER BY idx DESC LIMIT 1) last"
        ),
        rows: chains.iter().enumerate().map(|(position, &chain)| vec![chain.into(), position.into()]).collect(),
    };
    let rows = db.look_up(batch).await?.into_iter().map(|row| Ok((row.int(NEXT_COLUMN)?, Found::new(row)?)));
    let mut found = rows.collect::<Result<HashMap<usize, _>>>()?;
    Ok((0..chains.len()).map(|position| found.remove(&position)).collect())
}

impl Store {
    pub async fn request(&self, id: RequestId) -> Result<Option<Request>> {
        self.load_first(self.db.read(select!("WHERE chain = $1 AND idx = $2").bind_id(id)).await?).await
    }

    /// As [`Self::request`], except that of a large one only its [`Request::summary`] is read.
    pub async fn request_summary(&self, id: RequestId) -> Result<Option<Request>> {
        let mut sql = Sql::new(concat!("SELECT ", found_columns!(), ", "));
        sql.push(SUMMARY_COLUMN).push(" FROM requests WHERE chain = $1 AND idx = $2");
        let Some(row) = self.db.read(sql.bind_id(id)).await?.pop() else { return Ok(None) };
        let found = Found::new(row)?;
        match found.summary(NEXT_COLUMN)? {
            Some(summary) => Ok(Some(summary)),
            None => self.load(found).await,
        }
    }

    pub async fn last_in_chain(&self, chain: ChainId) -> Result<Option<Found>> {
        self.lookups.call(chain).await
    }

    pub async fn last_in_thread(&self, thread: ThreadId) -> Result<Option<Request>> {
        let sql = select!("WHERE thread = $1 ORDER BY created DESC LIMIT 1");
        self.load_first(self.db.read(sql.bind(thread)).await?).await
    }

    /// Up to `limit` of the requests before this one in its chain, newest first.
    pub async fn earlier_in_chain(&self, id: RequestId, limit: usize) -> Result<Vec<Found>> {
        let sql = select!("WHERE chain = $1 AND idx < $2 ORDER BY idx DESC LIMIT $3");
        Found::all(self.db.read(sql.bind_id(id).bind(limit)).await?)
    }

    /// Up to `limit` of a thread's requests that were made before `time`, newest first.
    pub async fn earlier_in_thread(&self, thread: ThreadId, time: Timestamp, limit: usize) -> Result<Vec<Found>> {
        let sql = select!("WHERE thread = $1 AND created < $2 ORDER BY created DESC LIMIT $3");
        Found::all(self.db.read(sql.bind(thread).bind(time).bind(limit)).await?)
    }

    /// The one request of a thread that waits for a message. `None` if none does, or several do.
    pub async fn only_one_awaiting_a_message(&self, thread: ThreadId) -> Result<Option<Request>> {
        // A request that needs a person waits either for a message or for an approval.
        let sql = select!(
            "{index requests_awaiting_a_person index} \
             WHERE thread = $1 AND needs_person = 1 AND coalesce(approvals, 0) = 0 LIMIT 2"
        );
        let rows = self.db.read(sql.bind(thread)).await?;
        if rows.len() == 1 { self.load_first(rows).await } else { Ok(None) }
    }

    /// The stored events in `after < version <= until`, in order, with the fragments of an answer that is under way.
    ///
    /// With a version that was read earlier as `until`, they are exactly the events that led to it.
    pub async fn events(&self, id: RequestId, after: u64, until: u64) -> Result<Vec<Event>> {
        let sql = Sql::new(
            "SELECT doc, version FROM events WHERE chain = $1 AND idx = $2 AND version > $3 AND version <= $4 UNION ALL \
             SELECT doc, version FROM fragments WHERE chain = $1 AND idx = $2 AND version > $3 AND version <= $4 \
             ORDER BY version",
        );
        self.db.read(sql.bind_id(id).bind(after).bind(until)).await?.iter().map(|row| decode(row.bytes(0)?)).collect()
    }

    /// The version of every request in these chains.
    pub async fn versions(&self, chains: &[ChainId]) -> Result<Vec<(RequestId, u64)>> {
        let mut versions = Vec::new();
        for chains in chains.chunks(512) {
            let mut sql = Sql::new("SELECT chain, idx, version FROM requests");
            // Padded by repetition, so that few statements are ever prepared.
            sql.push_list(" WHERE chain IN ", chains.iter().copied().cycle().take(chains.len().next_power_of_two()));
            for row in self.db.list(sql).await? {
                versions.push((row.id(0)?, row.int(2)?));
            }
        }
        Ok(versions)
    }
}
