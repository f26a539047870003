//! The colleague's usage, by day and by caller.

use std::{cmp::Reverse, collections::BTreeMap};

use askama::Template;
use axum::response::Response;
use frontdesk_domain::{audit::Usage, request::Phase};
use frontdesk_store::{Paging, Period, RequestFilter, Selection};
use jiff::{Timestamp, ToSpan, civil::Date, tz::TimeZone};

use super::frame::Section;
use crate::pages::{Admin, Names, Problem, Viewer};

const DAYS: usize = 30;
const CALLERS_SHOWN: usize = 20;
/// A row is one caller's day.
const MAX_ROWS: usize = 100_000;

#[derive(Template)]
#[template(path = "console/usage.html")]
struct Chart<'a> {
    base: &'a str,
    /// Oldest first.
    days: Vec<(Date, Usage)>,
    callers: Vec<(String, Usage)>,
    /// The sum of the callers who are not shown.
    others: Option<Usage>,
    names: Names,
    total: Usage,
    /// How many requests have yet to end, whenever they began.
    open: u64,
    /// Of the chart's scale.
    top: u64,
    partial: bool,
}

impl Chart<'_> {
    /// A bar's share of the chart, rounded up so that one request in a million still shows.
    fn height(&self, count: u64) -> u64 {
        (count * 100).div_ceil(self.top).min(100)
    }

    /// Those that have an outcome here, or are open, and are not among these days' requests.
    fn begun_earlier(&self) -> u64 {
        let Usage { requests, completed, failed, canceled, .. } = self.total;
        (completed + failed + canceled + self.open).saturating_sub(requests)
    }

    /// Newest first.
    fn busy_days(&self) -> impl Iterator<Item = &(Date, Usage)> {
        self.days.iter().rev().filter(|(_, usage)| *usage != Usage::default())
    }
}

/// A round number that is at least `peak`, and whose half is whole.
fn top_of_scale(peak: u64) -> u64 {
    let step = 10_u64.pow(peak.max(1).ilog10()).max(2);
    peak.max(1).next_multiple_of(step)
}

async fn count_open(viewer: &Viewer) -> Result<u64, Problem> {
    let mut open = 0;
    // One at a time, since a single phase has an index.
    for phase in [Phase::Queued, Phase::Running, Phase::Paused] {
        let filter = RequestFilter { selection: viewer.selection(), phases: vec![phase], ..RequestFilter::default() };
        open += viewer.services.engine.count_requests(viewer.owner(), &filter).await?;
    }
    Ok(open)
}

pub(super) async fn page(Admin(viewer): Admin) -> Result<Response, Problem> {
    let services = &viewer.services;
    let day_of = |at: Timestamp| at.to_zoned(TimeZone::UTC).date();
    let recent = day_of(services.runtime.now()).series((-1).day()).take(DAYS);
    let mut days: BTreeMap<_, _> = recent.map(|day| (day, Usage::default())).collect();
    let since = days.keys().next().and_then(|first| TimeZone::UTC.to_timestamp((*first).into()).ok());
    let selection = Selection { since, ..viewer.selection() };
    let rows = services.engine.list_usage(viewer.owner(), &selection, Period::Day, &Paging::first(MAX_ROWS)).await?;

    let (mut total, mut callers) = (Usage::default(), BTreeMap::<_, Usage>::new());
    for row in rows.items {
        total += row.usage;
        *days.entry(day_of(row.start)).or_default() += row.usage;
        *callers.entry(row.caller).or_default() += row.usage;
    }
    let mut callers: Vec<_> = callers.into_iter().collect();
    callers.sort_by_key(|(_, usage)| Reverse(usage.requests));
    let others = callers.drain(CALLERS_SHOWN.min(callers.len())..).map(|(_, usage)| usage).reduce(|mut sum, usage| {
        sum += usage;
        sum
    });
    let keys = callers.iter().map(|(key, _)| key.clone()).collect();
    let names = viewer.names(keys).await?;
    let top = top_of_scale(days.values().map(|usage| usage.requests).max().unwrap_or_default());
    let (days, partial, open) = (days.into_iter().collect(), rows.next.is_some(), count_open(&viewer).await?);
    Section::USAGE.show(&viewer, &Chart { base: &viewer.base, days, callers, others, names, total, open, top, partial })
}
