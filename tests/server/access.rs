//! Tokens, roles and the OpenAPI document.

use reqwest::Method;
use serde_json::{Value, json};

use super::site::{Site, each, send, serve};
use crate::support::{FAULTY, Fleet, Proxy, Servers, http, job, until};

#[tokio::test]
async fn no_route_hides_a_batch_or_job_that_has_its_name() {
    let site = Site::new("").await;
    let document = site.get("/openapi.json").await.expect(200);
    let paths = document["paths"].as_object().unwrap();

    // Users choose these names, so any word in their place could be one.
    for (parent, name) in [("/v1/batches/", "{batch}"), ("/v1/batches/{batch}/jobs/", "{id}")] {
        let below: Vec<_> = paths.keys().filter_map(|path| path.strip_prefix(parent)).collect();
        assert!(!below.is_empty());
        for rest in below {
            assert!(rest.starts_with(name), "{parent}{rest} hides a {name} of that name");
        }
    }
}

#[tokio::test]
async fn every_route_but_the_health_checks_needs_a_token_of_the_right_role() {
    let site = Site::new("").await;
    let submit = site.token_for("submit").await;
    let read = site.token_for("read").await;
    let review = site.token_for("review").await;
    let document = site.get("/openapi.json").await.expect(200);
    let paths = document["paths"].as_object().unwrap();
    let job_route = "/v1/batches/{batch}/jobs/{id}";
    let submitting =
        ["/v1/jobs", "/v1/batches/{batch}/jobs", "/v1/batches/{batch}/seal", "/v1/traces"];
    assert!(paths.len() > 25);

    for (path, methods) in paths {
        for method in methods.as_object().unwrap().keys() {
            let method: Method = method.to_uppercase().parse().unwrap();
            let request = || site.anonymous(method.clone(), &path.replace(['{', '}'], ""));
            if path == "/healthz" || path == "/readyz" {
                assert_eq!(send(request()).await.status, 200);
                continue;
            }
            send(request()).await.expect(401);
            send(request().bearer_auth("vq_guess")).await.expect(401);
            let reads = method == Method::GET;
            let submits = if reads { path == job_route } else { submitting.contains(&&**path) };
            let deciding = ["/approve", "/reject", "/undo", "/mark", "/reviews/close"];
            let reviews = reads || deciding.iter().any(|ending| path.ends_with(ending));
            for (token, allowed) in
                [(&submit, submits), (&read, reads), (&review, reviews), (&site.token, true)]
            {
                let status = send(request().bearer_auth(token)).await.status;
                assert_eq!(status != 403, allowed, "{method} {path}");
                assert!(![401, 405, 500, 503].contains(&status), "{method} {path}: {status}");
            }
        }
    }
    send(site.anonymous(Method::GET, "/openapi.json")).await.expect(401);
    site.get("/v1/nothing").await.expect(404);
    site.get("/v1/jobs").await.expect(405);
}

#[tokio::test]
async fn a_token_is_printed_alone_stored_hashed_and_useless_once_revoked() {
    let site = Site::new("").await;
    let printed = site.ok("token create --role read --name bo").await;
    let token = printed.strip_suffix('\n').unwrap();
    assert!(token.starts_with("vq_") && !token.contains(char::is_whitespace), "{printed}");
    let stored = format!("SELECT count(*) FROM tokens WHERE strpos(tokens::text, '{token}') > 0");
    assert_eq!(site.count(&stored).await, 0);

    let status = || send(site.anonymous(Method::GET, "/v1/status").bearer_auth(token));
    status().await.expect(200);
    site.ok("token revoke bo").await;
    status().await.expect(401);
    site.run("token revoke bo").await.expect(2);
    let listed = site.json("token list").await;
    assert_eq!(each(&listed, "name"), json!(["ana", "bo"]));
    assert!(listed[0]["revoked_at"].is_null() && listed[1]["revoked_at"].is_string());
}

#[tokio::test]
async fn what_the_api_takes_and_gives_fits_its_openapi_document() {
    let site = Site::new("").await;
    let _worker = site.worker("").await;
    let document = site.get("/openapi.json").await.expect(200);
    let fits = |operation: &Value, instance: &Value| {
        let mut schema = operation["content"]["application/json"]["schema"].clone();
        schema["components"] = document["components"].clone();
        jsonschema::validate(&schema, instance).unwrap_or_else(|error| panic!("{error}"));
    };
    let sent =
        json!({ "id": 1, "text": FAULTY, "evidence": ["a", { "text": "b" }], "stakes": "high" });
    fits(&document["paths"]["/v1/jobs"]["post"]["requestBody"], &sent);
    site.check(sent).await;
    site.check(json!({ "text": "A taboo." })).await;

    for route in [
        "/v1/status",
        "/v1/batches",
        "/v1/batches/{batch}/jobs",
        "/v1/batches/{batch}/jobs/{id}",
        "/v1/batches/{batch}/jobs/{id}/trail",
        "/v1/dead-letters",
        "/v1/dead-letters/summary",
        "/v1/reviews",
        "/v1/events",
    ] {
        let answer = site.get(&route.replace("{batch}", "default").replace("{id}", "1")).await;
        let answer = answer.expect(200);
        assert_ne!(answer["items"], json!([]), "{route}");
        fits(&document["paths"][route]["get"]["responses"]["200"], &answer);
    }
}

#[tokio::test]
async fn without_its_database_a_server_is_alive_but_unready_and_then_recovers() {
    let mut fleet = Fleet::on(&Servers::shared()).await;
    let token = fleet.ok("token create --role submit").await;
    let proxy = Proxy::before(&fleet.env["DATABASE_URL"]).await;
    fleet.env.insert("DATABASE_URL".into(), proxy.url.clone());
    let (_server, url) = serve(&fleet, "").await;
    let status = async |path| send(http().get(format!("{url}{path}"))).await.status;
    let submit =
        || send(http().post(format!("{url}/v1/jobs")).bearer_auth(token.trim()).json(&job(1)));

    proxy.cut();
    assert_eq!((status("/healthz").await, status("/readyz").await), (200, 503));
    submit().await.expect(503);
    proxy.mend();
    until("the server is ready", async || (status("/readyz").await == 200).then_some(())).await;
    submit().await.expect(202);
}
