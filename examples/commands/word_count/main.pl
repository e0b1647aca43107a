# A one-shot skill: two lines in, one JSON value out.
use strict;
use warnings;
use JSON::PP;

my $json = JSON::PP->new->utf8;
my $header = $json->decode(scalar <STDIN>);
my $arguments = $json->decode(scalar <STDIN>);
die "unknown protocol $header->{schema}\n" if $header->{schema} ne 'skill-input-v1';

my @words = grep { length >= $arguments->{min_length} } $arguments->{text} =~ /\w+(?:'\w+)*/gu;
print $json->encode({ words => scalar @words });
