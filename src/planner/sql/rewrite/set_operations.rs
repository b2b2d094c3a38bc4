//! `EXCEPT ALL` and `INTERSECT ALL`. DataFusion plans them as anti and semi joins, which do not count duplicates.

use datafusion::error::Result as DataFusionResult;
use datafusion::sql::sqlparser::ast::{self, SetExpr, SetOperator, SetQuantifier, TableFactor};

use super::{Rewriter, quoted, template};
use crate::error::Error;

impl Rewriter<'_> {
    /// Numbering the copies of each row makes them distinct, and then the plain operation gives the right count.
    pub(super) fn counted_set_operation(&mut self, body: &mut SetExpr) -> DataFusionResult<()> {
        let SetExpr::SetOperation {
            op: operator @ (SetOperator::Except | SetOperator::Intersect),
            set_quantifier: SetQuantifier::All,
            left,
            right,
        } = body
        else {
            return Ok(());
        };
        let mut sides = Vec::new();
        for side in [left, right] {
            let subquery = Box::new(ast::Query { body: side.clone(), ..template("SELECT 1", &[])? });
            sides.push(TableFactor::Derived { lateral: false, subquery, alias: None, sample: None });
        }
        let names = self.columns(&sides[0])?;
        let right_count = self.columns(&sides[1])?.len();
        if right_count != names.len() {
            return Err(Error::invalid(format!(
                "the sides of {operator} ALL have {} and {right_count} columns",
                names.len()
            ))
            .into());
        }
        let list = |item: &dyn Fn(usize) -> String| (0..names.len()).map(item).collect::<Vec<_>>().join(", ");
        let (plain, renamed) =
            (list(&|index| format!("c{index}")), list(&|index| format!("c{index} AS {}", quoted(&names[index]))));
        let numbered =
            format!("SELECT {plain}, row_number() OVER (PARTITION BY {plain}) AS copy FROM side AS side({plain})");
        let mut query = template(&format!("SELECT {renamed} FROM ({numbered} {operator} {numbered})"), &[])?;
        let mut sides = sides.into_iter();
        let _ = ast::VisitMut::visit(&mut query, &mut Fill(&mut sides));
        *body = *query.body;
        Ok(())
    }
}

/// Puts the sides in place of the template's tables, under their aliases.
struct Fill<'f>(&'f mut dyn Iterator<Item = TableFactor>);

impl ast::VisitorMut for Fill<'_> {
    type Break = ();

    fn post_visit_table_factor(&mut self, factor: &mut TableFactor) -> std::ops::ControlFlow<()> {
        if let TableFactor::Table { alias, .. } = factor
            && let Some(TableFactor::Derived { subquery, .. }) = self.0.next()
        {
            *factor = TableFactor::Derived { lateral: false, subquery, alias: alias.take(), sample: None };
        }
        std::ops::ControlFlow::Continue(())
    }
}
