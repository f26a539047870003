//! Reading many records at once, and changing several together. All of this is for records that never expire.

use frontdesk_domain::audit::AuditEntry;

use crate::{
    Record, Records, Result, Store, StoreError,
    audit::AuditRow,
    commit::audit_log,
    db::{Batch, Row, Sql, Value},
    decode, encode,
};

/// Of the keys or groups in one statement.
const CHUNK: usize = 2500;
/// `convert_from` gives text in the "C" collation, which the index does not serve.
pub(crate) const POSTGRES_DELETE: &str = r#"DELETE FROM records WHERE (kind, key) IN
    (SELECT convert_from(kind, 'UTF8') COLLATE "default", convert_from(key, 'UTF8') COLLATE "default"
     FROM unnest($1, $2) AS t (kind, key))"#;

/// Writes that are made together or not at all. No key may be put twice, or hold a NUL.
#[derive(Default)]
pub struct RecordChanges {
    puts: Vec<Vec<Value>>,
    deletes: Vec<Vec<Value>>,
}

/// A batch carries no text, so its statements convert.
fn bytes(text: &str) -> Value {
    text.as_bytes().to_vec().into()
}

fn row<R: Record>(key: &str, value: &R) -> Vec<Value> {
    vec![bytes(R::KIND), bytes(key), bytes(&value.group()), encode(value).into()]
}

fn values<R: Record>(rows: &[Row]) -> Result<Vec<R>> {
    rows.iter().map(|row| decode(row.bytes(0)?)).collect()
}

impl RecordChanges {
    pub fn put<R: Record>(&mut self, key: &str, value: &R) {
        self.puts.push(row(key, value));
    }

    pub fn delete<R: Record>(&mut self, key: &str) {
        self.deletes.push(vec![bytes(R::KIND), bytes(key)]);
    }
}

fn insert_audit(row: AuditRow) -> Batch {
    let texts = [&row.instance, &row.colleague, &row.caller, &row.action, row.outcome].map(bytes);
    Batch {
        sqlite: "INSERT INTO audit (instance, colleague, caller, action, outcome, at, doc) VALUES (CAST(?1 AS TEXT), \
                 CAST(?2 AS TEXT), CAST(?3 AS TEXT), CAST(?4 AS TEXT), CAST(?5 AS TEXT), ?6, ?7)",
        postgres: "INSERT INTO audit (instance, colleague, caller, action, outcome, at, doc) \
                   SELECT convert_from(instance, 'UTF8'), convert_from(colleague, 'UTF8'), convert_from(caller, 'UTF8'), \
                   convert_from(action, 'UTF8'), convert_from(outcome, 'UTF8'), at, doc \
                   FROM unnest($1, $2, $3, $4, $5, $6, $7) AS t (instance, colleague, caller, action, outcome, at, doc)",
        rows: vec![texts.into_iter().chain([row.at.into(), row.doc.into()]).collect()],
    }
}

impl Store {
    /// Replaces the record `guard`, makes the `changes` and writes `audit`, if the guard is still at `version`. That of
    /// an absent one is 0.
    pub async fn swap_with<R: Record>(
        &self,
        guard: &str,
        version: u64,
        value: &R,
        changes: RecordChanges,
        audit: AuditEntry,
    ) -> Result<bool> {
        // At any other version the new one is null, which the table refuses, and so the transaction fails.
        let swap = Batch {
            sqlite: "INSERT INTO records VALUES (CAST(?1 AS TEXT), CAST(?2 AS TEXT), CAST(?3 AS TEXT), ?5 + 1, NULL, ?4) \
                     ON CONFLICT (kind, key) DO UPDATE SET value = excluded.value, \
                     version = CASE WHEN records.version + 1 = excluded.version THEN excluded.version END",
            postgres: "INSERT INTO records SELECT convert_from(kind, 'UTF8'), convert_from(key, 'UTF8'), \
                       convert_from(grp, 'UTF8'), version + 1, NULL, value \
                       FROM unnest($1, $2, $3, $4, $5) AS t (kind, key, grp, value, version) \
                       ON CONFLICT (kind, key) DO UPDATE SET value = excluded.value, \
                       version = CASE WHEN records.version + 1 = excluded.version THEN excluded.version END",
            rows: vec![[row(guard, value), vec![version.into()]].concat()],
        };
        let deletes = Batch {
            sqlite: "DELETE FROM records WHERE kind = CAST(?1 AS TEXT) AND key = CAST(?2 AS TEXT)",
            postgres: POSTGRES_DELETE,
            rows: changes.deletes,
        };
        let puts = Batch {
            sqlite: "INSERT INTO records VALUES (CAST(?1 AS TEXT), CAST(?2 AS TEXT), CAST(?3 AS TEXT), 1, NULL, ?4) \
                     ON CONFLICT (kind, key) DO UPDATE SET \
                     grp = excluded.grp, version = records.version + 1, value = excluded.value",
            postgres: "INSERT INTO records SELECT convert_from(kind, 'UTF8'), convert_from(key, 'UTF8'), \
                       convert_from(grp, 'UTF8'), 1, NULL, value FROM unnest($1, $2, $3, $4) AS t (kind, key, grp, value) \
                       ON CONFLICT (kind, key) DO UPDATE SET \
                       grp = excluded.grp, version = records.version + 1, value = excluded.value",
            rows: changes.puts,
        };
        let entry = insert_audit(AuditRow::new(audit.clone(), self.runtime.now()));
        match self.db.write_batches(vec![swap, deletes, puts, entry]).await {
            Err(refused @ StoreError::Refused(_)) => {
                let now = self.get_versioned::<R>(guard).await?.map_or(0, |found| found.version);
                if now == version { Err(refused) } else { Ok(false) }
            }
            Err(error) => Err(error),
            Ok(_) => {
                if self.runtime.logs_audit() {
                    audit_log::write(&audit);
                }
                Ok(true)
            }
        }
    }
}

impl Records {
    /// Those of the `keys` that exist, in no order.
    pub async fn get_many<R: Record>(&self, keys: &[String]) -> Result<Vec<R>> {
        self.read_where(Sql::new("SELECT value FROM records WHERE kind = $1"), " AND key IN ", keys).await
    }

    /// Everything in the `groups`, in no order.
    pub async fn in_groups<R: Record>(&self, groups: &[String]) -> Result<Vec<R>> {
        let select = Sql::new("SELECT value FROM records {index records_by_group index} WHERE kind = $1");
        self.read_where(select, " AND grp IN ", groups).await
    }

    /// A part of a group, in order of key, for a protocol that pages by position.
    pub async fn slice<R: Record>(&self, group: &str, skip: usize, limit: usize) -> Result<Vec<R>> {
        // The inner query reads the index alone.
        let sql = Sql::new(
            "SELECT value FROM records WHERE kind = $1 AND key IN (SELECT key FROM records \
             {index records_by_group index} WHERE kind = $1 AND grp = $2 ORDER BY key LIMIT $3 OFFSET $4) ORDER BY key",
        );
        values(&self.db.list(sql.bind(R::KIND).bind(group).bind(limit).bind(skip)).await?)
    }

    async fn read_where<R: Record>(&self, select: Sql, test: &'static str, any_of: &[String]) -> Result<Vec<R>> {
        let mut found = Vec::new();
        for chunk in any_of.chunks(CHUNK) {
            let mut sql = select.clone().bind(R::KIND);
            sql.push_list(test, chunk.iter().map(String::as_str));
            found.extend(values(&self.db.read(sql).await?)?);
        }
        Ok(found)
    }
}
