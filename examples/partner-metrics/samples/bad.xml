<partner id="42">
  <date>202603020931</date>
  <code>fine</code>
  <time>980</time>
</partner>
