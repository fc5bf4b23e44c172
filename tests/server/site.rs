//! A fleet with a server, and a client for its API.

use std::ops::Deref;

use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use veriqueue_testkit::{Call, ScriptedJudge, ScriptedReply};

use crate::support::{Fleet, Process, http};

/// Faults a text that holds `$`, never gives a valid reply for one that holds `garble`, and
/// refuses one that holds `taboo`. The model `better` passes everything.
pub fn by_the_text(call: &Call) -> ScriptedReply {
    match call.text() {
        _ if call.model == "better" => call.clean(),
        text if text.contains("garble") => ScriptedReply::text(format!("I read: {text}")),
        text if text.contains("taboo") => ScriptedReply::refusal(),
        text if text.contains('$') => call.faulty(),
        _ => call.clean(),
    }
}

/// A profile whose judge passes everything, at a price.
pub const BETTER: &str = r#"
profiles.better.judge = "openai:better"
judges."openai:better".price = { input = 10, output = 10 }
"#;

pub fn text_job(id: &str, text: &str) -> Value {
    json!({ "id": id, "text": text })
}

pub struct Site {
    pub server: Process,
    pub url: String,
    /// An operator's, named `ana`.
    pub token: String,
    pub fleet: Fleet,
    pub judge: ScriptedJudge,
    client: reqwest::Client,
}

impl Site {
    /// With no worker yet, and the judge of [`by_the_text`].
    pub async fn new(settings: &str) -> Self {
        Self::judged_by(ScriptedJudge::start(by_the_text).await, settings, "").await
    }

    pub async fn judged_by(judge: ScriptedJudge, settings: &str, arguments: &str) -> Self {
        let fleet = Fleet::new(&judge).await;
        fleet.configure(settings);
        let token = fleet.ok("token create --role operate --name ana").await.trim().into();
        let (server, url) = serve(&fleet, arguments).await;
        Self { server, url, token, fleet, judge, client: http() }
    }

    pub async fn token_for(&self, role: &str) -> String {
        self.ok(&format!("token create --role {role} --name a-{role}")).await.trim().into()
    }

    pub async fn sign_in(&self, token: &str) -> Session {
        let client =
            reqwest::Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none());
        let client = client.build().unwrap();
        let url = self.url.clone();
        let answer =
            send(client.post(format!("{url}/sign-in")).body(format!("token={token}"))).await;
        let cookie =
            answer.headers["set-cookie"].to_str().unwrap().split(';').next().unwrap().into();
        Session { client, url, cookie }
    }

    pub fn anonymous(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.url))
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.anonymous(method, path).bearer_auth(&self.token)
    }

    pub async fn get(&self, path: &str) -> Answer {
        send(self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: impl ToString) -> Answer {
        send(self.request(Method::POST, path).body(body.to_string())).await
    }

    /// Submits a job, and returns its report.
    pub async fn check(&self, job: Value) -> Value {
        self.post("/v1/jobs?wait=120", job).await.expect(200)
    }

    /// Every item of a listing, two to a page. `path` ends with `?` or `&`.
    pub async fn all(&self, path: &str) -> Vec<Value> {
        let mut items = Vec::new();
        let mut after = String::new();
        loop {
            let page = self.get(&format!("{path}limit=2&after={after}")).await.expect(200);
            let more = page["items"].as_array().unwrap();
            items.extend_from_slice(more);
            match page["next"].as_str() {
                Some(next) if !more.is_empty() => after = next.into(),
                _ => return items,
            }
        }
    }
}

impl Deref for Site {
    type Target = Fleet;

    fn deref(&self) -> &Fleet {
        &self.fleet
    }
}

/// Starts a server on a free port, and returns it with its URL.
pub async fn serve(fleet: &Fleet, arguments: &str) -> (Process, String) {
    let server = fleet.start(&format!("serve --listen 127.0.0.1:0 --log-format json {arguments}"));
    let line: Value = serde_json::from_str(&server.logs("serving").await).unwrap();
    (server, line["url"].as_str().unwrap().into())
}

/// The console without a browser. It follows no redirect.
pub struct Session {
    client: reqwest::Client,
    url: String,
    cookie: String,
}

impl Session {
    pub async fn get(&self, path: &str) -> Answer {
        send(self.client.get(format!("{}{path}", self.url)).header("cookie", &self.cookie)).await
    }

    pub async fn post(&self, path: &str, fields: &[(&str, &str)]) -> Answer {
        let form = reqwest::Url::parse_with_params(&self.url, fields).unwrap();
        let request =
            self.client.post(format!("{}{path}", self.url)).header("cookie", &self.cookie);
        send(request.body(form.query().unwrap().to_owned())).await
    }
}

pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

pub async fn send(request: RequestBuilder) -> Answer {
    let response = request.send().await.unwrap();
    let status = response.status().as_u16();
    let headers = response.headers().clone();
    Answer { status, headers, text: response.text().await.unwrap() }
}

impl Answer {
    /// The JSON body, which for an error must be a problem document.
    #[track_caller]
    pub fn expect(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        let body: Value = serde_json::from_str(&self.text).expect(&self.text);
        if status >= 400 {
            assert_eq!(self.headers["content-type"], "application/problem+json");
            assert_eq!(body["status"], status);
        }
        body
    }
}

/// The named fields of an object, as an array.
pub fn fields(object: &Value, names: &str) -> Value {
    names.split(' ').map(|name| object[name].clone()).collect()
}

/// One field of each object, as an array.
pub fn each(objects: &[Value], name: &str) -> Value {
    objects.iter().map(|object| object[name].clone()).collect()
}
