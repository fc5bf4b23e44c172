//! `check --budget`: as in the fleet, the most that a call can cost is set aside before it is made.

use tokio::sync::watch;
use veriqueue_pipeline::Delay;

pub struct Budget(watch::Sender<Funds>);

struct Funds {
    left_usd: f64,
    calls_in_flight: usize,
    is_spent: bool,
}

impl Budget {
    pub fn new(left_usd: f64) -> Self {
        Self(watch::Sender::new(Funds { left_usd, calls_in_flight: 0, is_spent: false }))
    }

    /// Whether a call was refused, with none in flight that could still give money back.
    pub fn is_spent(&self) -> bool {
        self.0.borrow().is_spent
    }

    /// Sets a call's highest cost aside. If too little is left, it waits for the calls in flight,
    /// which may cost less than was set aside. A call with no known price never fits.
    pub async fn reserve(&self, most_usd: Option<f64>) -> Result<(), Delay> {
        let most_usd = most_usd.unwrap_or(f64::INFINITY);
        let mut settlements = self.0.subscribe();
        loop {
            let mut answer = None;
            self.0.send_if_modified(|funds| {
                if most_usd <= funds.left_usd {
                    funds.left_usd -= most_usd;
                    funds.calls_in_flight += 1;
                    answer = Some(Ok(()));
                } else if funds.calls_in_flight == 0 {
                    funds.is_spent = true;
                    answer = Some(Err(Delay::Halted));
                }
                // Only a settlement wakes the calls that wait.
                false
            });
            match answer {
                Some(answer) => return answer,
                None => settlements.changed().await.map_err(|_| Delay::Halted)?,
            }
        }
    }

    /// Ends some calls, and gives back what they did not use.
    pub fn settle(&self, calls: usize, refund_usd: f64) {
        self.0.send_modify(|funds| {
            funds.left_usd += refund_usd;
            funds.calls_in_flight -= calls;
        });
    }
}
