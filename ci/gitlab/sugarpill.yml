# The gate and the README's job, for GitLab. Copy this file to .gitlab/, set its variables, and add
# `include: {local: .gitlab/sugarpill.yml}` to .gitlab-ci.yml.

.sugarpill:
  image: ubuntu:24.04
  variables:
    # The address of a release's files, such as https://github.com/OWNER/REPO/releases/download/v0.3.0
    SUGARPILL_RELEASE: ""
    # The SHA-256 of its SHA256SUMS file, which its notes give.
    SUGARPILL_CHECKSUM: ""
    # The folder that holds sugarpill.yaml.
    SUGARPILL_COLLECTION: .
    # The order of commits is the proof, so all of them are needed.
    GIT_DEPTH: "0"
    GIT_AUTHOR_NAME: sugarpill
    GIT_AUTHOR_EMAIL: sugarpill@$CI_SERVER_HOST
    GIT_COMMITTER_NAME: sugarpill
    GIT_COMMITTER_EMAIL: sugarpill@$CI_SERVER_HOST
  before_script:
    - |
      : "${SUGARPILL_RELEASE:?set it in sugarpill.yml}" "${SUGARPILL_CHECKSUM:?set it in sugarpill.yml}"
      apt-get update --quiet
      apt-get install --quiet --yes --no-install-recommends ca-certificates curl git
      name=sugarpill-$(uname --machine)-unknown-linux-gnu
      cd "$(mktemp --directory)"
      curl --fail --silent --show-error --location --retry 3 --remote-name-all "$SUGARPILL_RELEASE"/{SHA256SUMS,"$name.tar.gz"}
      sha256sum --check <<<"$SUGARPILL_CHECKSUM  SHA256SUMS"
      sha256sum --check --ignore-missing SHA256SUMS
      tar --extract --gzip --file "$name.tar.gz"
      export PATH=$PWD/$name:$PATH
      git config --global --add safe.directory "$CI_PROJECT_DIR"
      cd "$CI_PROJECT_DIR/$SUGARPILL_COLLECTION"

# This job runs none of the contributor's skill, and needs no secret.
sugarpill gate:
  extends: .sugarpill
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - |
      # In a fork's pipeline `origin` is the fork, so the target is fetched by its address.
      base=target/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME
      git -c credential.helper='!printf "username=gitlab-ci-token\npassword=%s\n" "$CI_JOB_TOKEN"; :' \
        fetch --quiet "$CI_MERGE_REQUEST_PROJECT_URL.git" "+refs/heads/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME:refs/remotes/$base"
      # The target may have gained the receipt since the branch left it.
      git merge --quiet --no-edit "$base"
      sugarpill gate --base "$base"

# SUGARPILL_TOKEN is a protected, masked variable: an access token that may push to the default branch.
sugarpill report:
  extends: .sugarpill
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  resource_group: sugarpill-report
  script:
    - |
      # An earlier job may have pushed since this pipeline began.
      git fetch --quiet origin "refs/heads/$CI_DEFAULT_BRANCH"
      git switch --quiet --detach FETCH_HEAD
      sugarpill report --archive
      git add --all .
      if ! git diff --cached --quiet; then
        : "${SUGARPILL_TOKEN:?it must be an access token that may push to $CI_DEFAULT_BRANCH}"
        git commit --quiet --message 'Regenerate the results from the logs' --message '[skip ci]'
        git -c credential.helper= -c credential.helper='!printf "username=sugarpill\npassword=%s\n" "$SUGARPILL_TOKEN"; :' \
          push --quiet "$CI_PROJECT_URL.git" "HEAD:refs/heads/$CI_DEFAULT_BRANCH"
      fi
      # Exit code 3 is a study that is still under way.
      sugarpill verify || [ $? -eq 3 ]
