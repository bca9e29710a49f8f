apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: staff
  namespace: identity
spec:
  serviceName: staff
  selector:
    matchLabels: {app: staff}
  template:
    metadata:
      labels: {app: staff}
    spec:
      serviceAccountName: staff
      securityContext:
        runAsUser: 0
      containers:
      - name: ldap
        image: registry.example/identity/debian-slapd:12
        command:
        - /bin/sh
        - -ec
        - |
          chown openldap: /var/lib/ldap
          exec slapd -d stats -h ldap:/// -u openldap -g openldap
        ports:
        - containerPort: 389
        volumeMounts:
        - {name: replica, mountPath: /var/lib/ldap}
      volumes:
      - {name: replica, emptyDir: {}}
